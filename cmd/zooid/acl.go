package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/zooid/zooid/acl"
	"github.com/zooid/zooid/client"
)

func aclCommand() *cobra.Command {
	return commandGroup("acl", "Print or replace a znode's ACL", getACLCommand(), setACLCommand())
}

func getACLCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "get PATH",
		Short: "Print a znode's ACL, in the form that \"acl set\" accepts",
		Args:  cobra.ExactArgs(1),
	}
	out := outputFlags(cmd)
	return onZnode(cmd, func(ctx context.Context, c *client.Client, args []string) error {
		list, stat, err := c.ACL(ctx, args[0])
		if err != nil {
			return err
		}
		type entry struct {
			Scheme string `json:"scheme"`
			ID     string `json:"id"`
			Perms  string `json:"perms"`
		}
		shown := struct {
			ACL      []entry `json:"acl"`
			Aversion int32   `json:"aversion"`
		}{Aversion: stat.Aversion}
		for _, e := range list {
			shown.ACL = append(shown.ACL, entry{e.Scheme, e.ID, e.Perms.String()})
		}
		return out.printLines(shown, list.String())
	})
}

func setACLCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "set PATH scheme:id:perms[,...]",
		Short:   "Replace a znode's ACL",
		Example: "  zooid acl set /app auth::cdrwa,world:anyone:r",
		Args:    cobra.ExactArgs(2),
	}
	out := outputFlags(cmd)
	version := versionFlag(cmd, "ACL")
	return onZnode(cmd, func(ctx context.Context, c *client.Client, args []string) error {
		list, err := acl.Parse(args[1])
		if err != nil {
			return withStatus(exitUsage, err)
		}
		stat, err := c.SetACL(ctx, args[0], list, *version)
		if err != nil {
			return err
		}
		return out.printLines(newShownStat(stat))
	})
}
