package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/agentsurface/agentsurface/bench/chaos"
)

func init() { registerUnder("bench", newChaosCommand) }

func newChaosCommand() *cobra.Command {
	var config chaos.Config
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "chaos",
		Short: "Inject faults into a surface under load, and account for every reply and event",
		Long: "Starts a surface of its own on loopback, and drives it on every transport at once while it injects panics,\n" +
			"deadlines, cancels, junk and hang-ups. It ends by closing the surface under load. The exit status is 1 if a\n" +
			"reply was lost, doubled or misrouted, or an event went missing without a gap.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if isTerminal(cmd.ErrOrStderr()) {
				config.Progress = func(requests, faults int64) {
					fmt.Fprintf(cmd.ErrOrStderr(), "%d requests, %d faults\r", requests, faults)
				}
			}
			report, err := chaos.Run(cmd.Context(), config)
			if report == nil {
				return err
			}
			if asJSON {
				err = errors.Join(err, writeIndented(cmd.OutOrStdout(), report))
			} else {
				report.WriteText(cmd.OutOrStdout())
			}
			return errors.Join(err, report.Err())
		},
	}
	cmd.Flags().Uint64Var(&config.Seed, "seed", 1, "fixes what is sent, and which operations fail")
	cmd.Flags().Int64Var(&config.Requests, "requests", 1_000_000, "go on for at least this many requests")
	cmd.Flags().Int64Var(&config.Faults, "faults", 1000, "and at least this many injected panics")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the report as JSON")
	return cmd
}
