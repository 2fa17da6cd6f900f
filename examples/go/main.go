package main

import (
	"example.com/pulumi-etcd-cluster/sdk/go/etcdcluster"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi/config"
)

func main() {
	pulumi.Run(func(ctx *pulumi.Context) error {
		args := &etcdcluster.ClusterArgs{
			Auth:   pulumi.Bool(true),
			Backup: etcdcluster.BackupArgs{Directory: pulumi.String("backups")},
		}
		if size, err := config.TryInt(ctx, "size"); err == nil {
			args.Size = &size
		}
		cluster, err := etcdcluster.NewCluster(ctx, "main", args)
		if err != nil {
			return err
		}

		writer, err := etcdcluster.NewRole(ctx, "writer", &etcdcluster.RoleArgs{
			Cluster: cluster,
			Permissions: etcdcluster.RolePermissionsArray{
				etcdcluster.RolePermissionsArgs{Prefix: pulumi.String("/app/"), Access: etcdcluster.RolePermissionsAccessReadwrite},
			},
		})
		if err != nil {
			return err
		}
		app, err := etcdcluster.NewUser(ctx, "app", &etcdcluster.UserArgs{Cluster: cluster, Roles: pulumi.StringArray{writer.Name}})
		if err != nil {
			return err
		}
		login, err := etcdcluster.NewClientCertificate(ctx, "login", &etcdcluster.ClientCertificateArgs{Cluster: cluster, CommonName: app.Name})
		if err != nil {
			return err
		}
		client, err := cluster.ClientConfig(ctx, &etcdcluster.ClusterClientConfigArgs{
			Directory:   pulumi.String("/etc/app"),
			Certificate: &etcdcluster.ClientConfigCertificateArgs{Cert: login.Cert, Key: login.Key},
		})
		if err != nil {
			return err
		}
		alerts, err := etcdcluster.AlertRules(ctx, nil)
		if err != nil {
			return err
		}

		ctx.Export("members", cluster.Members)
		ctx.Export("clientUrls", cluster.ClientUrls)
		ctx.Export("files", client.Files())
		ctx.Export("environment", client.EtcdctlEnvironment())
		ctx.Export("alerts", pulumi.String(alerts.Json))
		return nil
	})
}
