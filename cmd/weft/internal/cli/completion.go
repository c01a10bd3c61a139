package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/weft/weft/cmd/weft/internal/model"
	"github.com/weft/weft/savedmodel"
)

// addCompletions lets a shell complete the names of signatures, inputs and outputs from the model on the line.
func (f *modelFlags) addCompletions(cmd *cobra.Command) {
	ports := func(suffix string, side func(*savedmodel.Signature) []savedmodel.Port) func(*model.Model) []string {
		return func(m *model.Model) (names []string) {
			if s, err := m.Usual(f.Signature); err == nil {
				for _, p := range side(s) {
					names = append(names, p.Name+suffix)
				}
			}
			return names
		}
	}
	for flag, names := range map[string]func(*model.Model) []string{
		"signature": func(m *model.Model) []string { return m.SignatureKeys() },
		"feed":      ports("=", func(s *savedmodel.Signature) []savedmodel.Port { return s.Inputs }),
		"fetch":     ports("", func(s *savedmodel.Signature) []savedmodel.Port { return s.Outputs }),
	} {
		complete := func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
			if len(args) == 0 || strings.Contains(typed, "=") {
				return nil, cobra.ShellCompDirectiveDefault
			}
			m, err := model.Open(cmd.Context(), model.Request{Path: args[0], Init: f.Init, Tags: f.Tags})
			if err != nil {
				return nil, cobra.ShellCompDirectiveNoFileComp
			}
			defer m.Close()
			directive := cobra.ShellCompDirectiveNoFileComp
			if flag == "feed" {
				directive |= cobra.ShellCompDirectiveNoSpace
			}
			return completions(names(m), typed), directive
		}
		_ = cmd.RegisterFlagCompletionFunc(flag, complete) // It fails only for a flag that does not exist.
	}
}

// completions returns the names that begin with what was typed. Some shells expand what they are offered, so a name
// with any character that is special to them is left out.
func completions(names []string, typed string) []string {
	var matches []string
	for _, name := range names {
		const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-./:="
		if strings.HasPrefix(name, typed) && strings.Trim(name, plain) == "" {
			matches = append(matches, name)
		}
	}
	return matches
}
