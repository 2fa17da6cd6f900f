# All that `pulumi up`, `refresh` and `destroy` need for a Cluster, a Proxy and a Keeper, in its namespace.
# The built-in role `admin` has all of it but the PodMonitors. `edit` also lacks a Keeper's Role and RoleBinding.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: pulumi-etcd-cluster
rules:
  # What Pulumi declares. It watches an object to see it deleted.
  - apiGroups: [apps]
    resources: [statefulsets]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [""]
    resources: [services]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [get, list, watch, create, patch, delete]
  # Only for `backup.every`.
  - apiGroups: [batch]
    resources: [cronjobs]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [""]
    resources: [secrets]
    verbs: [list, watch]
  # Only for `networkPolicy`.
  - apiGroups: [networking.k8s.io]
    resources: [networkpolicies]
    verbs: [get, list, watch, create, patch, delete]
  # Only for `podMonitor`.
  - apiGroups: [monitoring.coreos.com]
    resources: [podmonitors]
    verbs: [get, list, watch, create, patch, delete]
  # Only for a Keeper. Kubernetes lets a user grant only the rights that the user has.
  - apiGroups: [apps]
    resources: [deployments]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [""]
    resources: [serviceaccounts]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [roles, rolebindings]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
  # What the driver works on.
  - apiGroups: [apps]
    resources: [controllerrevisions]
    verbs: [get]
  - apiGroups: [""]
    resources: [secrets, persistentvolumeclaims]
    verbs: [get, create, patch, delete]
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, create, patch, delete]
  - apiGroups: [""]
    resources: [pods/log, namespaces]
    verbs: [get]
  # From Kubernetes 1.35, a WebSocket needs create as well. A restore copies files by exec, in a pod of its own.
  - apiGroups: [""]
    resources: [pods/portforward, pods/exec]
    verbs: [get, create]
  - apiGroups: [""]
    resources: [events]
    verbs: [list]
