package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/agentsurface/agentsurface/surface"
)

func init() { register(mcpCommand) }

func mcpCommand() *cobra.Command {
	var flags hostFlags
	cmd := &cobra.Command{
		Use:   "mcp",
		Short: "Serve the part tools to one assistant, as MCP on standard input and output",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			host, err := flags.newHost()
			if err != nil {
				return err
			}
			s, err := surface.Attach(cmd.Context(), host.Definition(), surface.MCPStdio(cmd.InOrStdin(), cmd.OutOrStdout()), surface.NoMarkers())
			if err == nil {
				err = s.Wait()
			}
			return errors.Join(err, host.Close())
		},
	}
	flags.addRoots(cmd, "all that the user may use")
	flags.addLimits(cmd)
	return cmd
}
