package main

import "github.com/spf13/cobra"

func init() { register(probeCommand) }

func probeCommand() *cobra.Command {
	var q question
	var point, direction vectorFlag
	var limit int
	cmd := &cobra.Command{
		Use:   "probe FILE --point x,y,z [--direction x,y,z]",
		Short: "Cast a ray at a STEP part, or find the faces nearest to a point",
		Example: "  agentsurface probe bracket.step --point 5,5,30 --direction 0,0,-1\n" +
			"  agentsurface probe bracket.step --point 5,5,30",
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if point.value == nil {
				return usageErrorf("say where to start, as in --point 0,0,50")
			}
			return q.ask(cmd, "probe", map[string]any{"path": args[0], "point": point.value, "direction": direction.value, "limit": limit})
		},
	}
	cmd.Flags().Var(&point, "point", "where to start, in mm")
	cmd.Flags().Var(&direction, "direction", "of the ray; without it, the nearest faces are given")
	cmd.Flags().IntVar(&limit, "limit", 8, "the most hits to give")
	q.addFlags(cmd)
	return cmd
}
