"""Runs moto's server, after mending the places where it differs from AWS and the provider would notice."""

from threading import Lock

from moto.ec2.models import EC2Backend
from moto.ec2.models.elastic_network_interfaces import NetworkInterface
from moto.ec2.models.instances import Instance
from moto.ec2.responses.instances import InstanceResponse
from moto.moto_server.werkzeug_app import DomainDispatcherApplication
from moto.server import main


def around(owner, name):
    """Replaces a method with a function that gets the original as its first argument."""
    original = getattr(owner, name)
    return lambda mended: setattr(owner, name, lambda *args, **named: mended(original, *args, **named))


# The provider takes even an empty association for a public address.
association = NetworkInterface.association.fget
NetworkInterface.association = property(lambda interface: association(interface) or None)

one_call = Lock()


@around(DomainDispatcherApplication, "__call__")
def take_turns(serve, *args):
    """moto's models have no locks, and the provider makes dozens of calls at once."""
    with one_call:
        return serve(*args)


@around(InstanceResponse, "_validate_block_device_mapping")
def take_root_size_from_image(validate, _response, mapping):
    mapping["Ebs"].setdefault("VolumeSize", 8)
    validate(mapping)


@around(Instance, "__init__")
def take_groups_from_interface(create, instance, *args, **named):
    create(instance, *args, **named)
    instance.security_groups = list(instance.nics[0].group_set)


@around(EC2Backend, "modify_network_interface_attribute")
def follow_groups_of_interface(modify, backend, interface_id, *args):
    modify(backend, interface_id, *args)
    interface = backend.get_network_interface(interface_id)
    interface.instance.security_groups = list(interface._group_set)


@around(EC2Backend, "replace_iam_instance_profile_association")
def show_new_profile_on_instance(replace, *args, **named):
    replaced = replace(*args, **named)
    replaced.instance.iam_instance_profile["Arn"] = replaced.iam_instance_profile.arn
    return replaced


@around(EC2Backend, "modify_security_group_rules")
def change_referenced_group(modify, backend, group_id, rules):
    modify(backend, group_id, rules)
    for rule_id, rule in rules.items():
        if "ReferencedGroupId" in rule:
            stored = backend.get_security_group_from_id(group_id).get_rule(rule_id)
            stored.source_group = {**stored.source_group, "GroupId": rule["ReferencedGroupId"]}


main(["-H", "127.0.0.1", "-p", "0"])
