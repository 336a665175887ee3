package main

import "github.com/spf13/cobra"

func init() { register(diffCommand) }

// The exit statuses of diff, as those of diff(1).
const exitChanged, exitTrouble = 1, 2

func diffCommand() *cobra.Command {
	var q question
	var tolerances bool
	cmd := &cobra.Command{
		Use:   "diff OLD NEW",
		Short: "Say what changed between two revisions of a part",
		Long: "Says what changed between two revisions of a part. Each is a STEP file, or JSON from features --save.\n\n" +
			"It exits 0 for the same shape, even if moved; 1 for a changed one; and 2 for trouble. " +
			"A changed tolerance is always listed, but gives 1 only with --tolerances.",
		Example: "  agentsurface diff rev-a.step rev-b.step",
		Args:    cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			answer, err := q.askAll(cmd, "correspond", map[string]any{"old": args[0], "new": args[1]})
			if err != nil {
				return exitError{exitTrouble, err}
			}
			changes, _ := answer["tolerance_changes"].([]any)
			if answer["verdict"] == "changed" || tolerances && len(changes) > 0 {
				return exitError{status: exitChanged}
			}
			return nil
		},
	}
	q.addFlags(cmd)
	cmd.Flags().BoolVar(&tolerances, "tolerances", false, "exit 1 also if a datum, dimension, tolerance or note changed, went or came")
	return cmd
}
