package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/agentsurface/agentsurface/agent"
	"github.com/agentsurface/agentsurface/codecs"
	"github.com/agentsurface/agentsurface/document"
	"github.com/agentsurface/agentsurface/internal/typed"
)

func init() { register(newDescribeCommand) }

func newDescribeCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:               "describe SURFACE [ACTION]",
		Short:             "Show what a running surface offers",
		Long:              "Show a running surface's actions, or one action's parameters.\n\n" + surfaceArgHelp,
		Args:              cobra.RangeArgs(1, 2),
		ValidArgsFunction: completeSurface,
		RunE: func(cmd *cobra.Command, args []string) error {
			doc, err := fetchDocument(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			out := cmd.OutOrStdout()
			if len(args) == 1 && asJSON {
				return writeIndented(out, doc)
			} else if len(args) == 1 {
				return writeSurface(out, doc)
			}
			i := slices.IndexFunc(doc.Actions, func(a codecs.Action) bool { return strings.EqualFold(a.ID, args[1]) })
			if i < 0 {
				return fmt.Errorf("there is no action %q; 'agentsurface describe %s' lists them", args[1], args[0])
			}
			if asJSON {
				return writeIndented(out, doc.Actions[i])
			}
			return writeAction(out, args[0], doc.Actions[i].Agent())
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the document, or the action, as JSON")
	return cmd
}

func fetchDocument(ctx context.Context, name string) (*document.Document, error) {
	ctx, cancel := context.WithTimeout(ctx, reachTime)
	defer cancel()
	c, err := reachSurface(ctx, name)
	if err != nil {
		return nil, err
	}
	defer c.Close()
	return c.Document(ctx)
}

func writeSurface(out io.Writer, doc *document.Document) error {
	fmt.Fprintf(out, "%s  %s\n\n", plainLine(doc.SurfaceID), plainLine(doc.Description))
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "ACTION\tSAFETY\tPARAMETERS\tSUMMARY")
	for _, a := range doc.Actions {
		sentence, _, _ := strings.Cut(a.Summary, ". ")
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", plainLine(a.ID), plainLine(cmp.Or(a.SafetyClass, "-")), clipped(cmp.Or(a.Params, "-"), 40), clipped(sentence, 80))
	}
	if err := table.Flush(); err != nil {
		return err
	}
	_, err := fmt.Fprintf(out, "\nMethods: %s\n", plainLine(strings.Join(doc.Capabilities, ", ")))
	if len(doc.Events) > 0 {
		_, err = fmt.Fprintf(out, "Events:  %s\n", plainLine(strings.Join(doc.Events, ", ")))
	}
	return err
}

func clipped(text string, width int) string {
	if runes := []rune(text); len(runes) > width {
		text = string(runes[:width-3]) + "..."
	}
	return plainLine(text)
}

func writeAction(out io.Writer, surfaceName string, a agent.Action) error {
	fmt.Fprintf(out, "%s (%s)\n%s\n\n", plainLine(a.ID), plainLine(string(a.Safety)), plainLines(a.Summary))
	schema := typed.OutlineOf(a.InputSchema)
	if len(schema.Order) == 0 {
		_, err := fmt.Fprintln(out, "It takes no parameters.")
		return err
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "PARAMETER\tTYPE\tDEFAULT\tMEANING")
	for _, name := range schema.Order {
		p := schema.Properties[name]
		kind, otherwise := "any", "-"
		if p.Type != nil {
			kind = fmt.Sprint(p.Type)
		}
		if p.Items != nil && p.Items.Type != nil {
			kind = fmt.Sprintf("%v[]", p.Items.Type)
		} else if p.Enum != nil {
			kind = strings.ReplaceAll(strings.Trim(fmt.Sprint(p.Enum), "[]"), " ", "|")
		}
		if slices.Contains(schema.Required, name) {
			otherwise = "required"
		} else if p.Default != nil {
			otherwise = fmt.Sprint(p.Default)
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", plainLine(name), plainLine(kind), plainLine(otherwise), plainLine(p.Description))
	}
	if err := table.Flush(); err != nil {
		return err
	}
	_, err := fmt.Fprintf(out, "\nExample: agentsurface call %s %s %s\n", shellWord(surfaceName), shellWord(a.ID), shellWord(string(schema.Example(""))))
	return err
}

// shellWord quotes text, where it needs it, for a POSIX shell.
func shellWord(text string) string {
	if text != "" && strings.Trim(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.:/@-") == "" {
		return text
	}
	return "'" + strings.ReplaceAll(plainLine(text), "'", `'\''`) + "'"
}
