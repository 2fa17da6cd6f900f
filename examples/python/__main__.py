import pulumi
import pulumi_etcd_cluster as etcd

cluster = etcd.Cluster(
    "main",
    size=pulumi.Config().get_int("size"),
    auth=True,
    backup={"directory": "backups"},
)

writer = etcd.Role("writer", cluster=cluster, permissions=[{"prefix": "/app/", "access": etcd.RolePermissionsAccess.READWRITE}])
app = etcd.User("app", cluster=cluster, roles=[writer.name])
login = etcd.ClientCertificate("login", cluster=cluster, common_name=app.name)
client = cluster.client_config(directory="/etc/app", certificate=etcd.ClientConfigCertificateArgs(cert=login.cert, key=login.key))

pulumi.export("members", cluster.members)
pulumi.export("clientUrls", cluster.client_urls)
pulumi.export("files", client.files)
pulumi.export("environment", client.etcdctl_environment)
pulumi.export("alerts", etcd.alert_rules().json)
