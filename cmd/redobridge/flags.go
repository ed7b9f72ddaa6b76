package main

import (
	"cmp"
	"flag"
	"os"
	"strings"

	"github.com/redobridge/redobridge/internal/config"
	"github.com/redobridge/redobridge/internal/fault"
	"github.com/redobridge/redobridge/internal/nearest"
)

// parseFlags sets the flags wherever they stand, which flag.Parse does not, and returns the arguments.
func parseFlags(flags *flag.FlagSet, line []string) (args []string, err error) {
	for i := 0; i < len(line); i++ {
		if line[i] == "--" {
			return append(args, line[i+1:]...), nil
		}
		if !isFlag(line[i]) {
			args = append(args, line[i])
			continue
		}
		name, value, attached := strings.Cut(strings.TrimLeft(line[i], "-"), "=")
		f := flags.Lookup(name)
		switch {
		case name == "h" || name == "help":
			return nil, flag.ErrHelp
		case f == nil:
			return nil, unknownFlag(flags, name)
		case attached:
		case isSwitch(f):
			value = "true"
		case i+1 == len(line) || strings.HasPrefix(line[i+1], "--"):
			// Taking the next flag as the value would turn `--reason --dry-run` into the real thing.
			return nil, fault.BadUsage.Errorf("--%s needs a value", name)
		default:
			i++
			value = line[i]
		}
		if err := flags.Set(name, value); err != nil {
			return nil, fault.BadUsage.Errorf("--%s cannot be %q: %s", name, value, expectation(f, err))
		}
	}
	return args, nil
}

func isFlag(arg string) bool { return len(arg) > 1 && arg[0] == '-' }

func isSwitch(f *flag.Flag) bool {
	b, ok := f.Value.(interface{ IsBoolFlag() bool })
	return ok && b.IsBoolFlag()
}

func unknownFlag(flags *flag.FlagSet, name string) error {
	var names []string
	flags.VisitAll(func(f *flag.Flag) { names = append(names, f.Name) })
	if meant, slip := nearest.Word(name, names); slip {
		return fault.BadUsage.Errorf("%s has no flag --%s; the nearest is --%s", flags.Name(), name, meant)
	}
	return fault.BadUsage.Errorf("%s has no flag --%s", flags.Name(), name)
}

// expectation replaces the flag package's bare "parse error".
func expectation(f *flag.Flag, err error) string {
	switch kind, _ := flag.UnquoteUsage(&flag.Flag{Value: f.Value}); kind {
	case "":
		return "it takes true or false"
	case "duration":
		return "it takes a duration with its unit, such as 20s or 5m"
	case "int", "uint":
		return "it takes a whole number"
	}
	return err.Error()
}

const configVariable = "REDOBRIDGE_CONFIG"

// configFile is the --config flag.
type configFile struct{ path string }

func configFlag(flags *flag.FlagSet) *configFile {
	f := new(configFile)
	flags.StringVar(&f.path, "config", "", "the configuration `FILE`, if not $"+configVariable)
	return f
}

// load reads the file, and insists only on the parts that the command needs.
func (f *configFile) load(needs config.Needs) (*config.Config, error) {
	if f.path = cmp.Or(f.path, os.Getenv(configVariable)); f.path == "" {
		return nil, fault.BadUsage.Errorf("--config FILE is missing; `redobridge init` writes one")
	}
	return config.Load(f.path, needs)
}
