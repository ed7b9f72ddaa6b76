// Package convert reads the configuration of Debezium's Oracle connector, and works out the settings of a pipeline that
// takes its place. Those never capture or reveal more than the connector's did, and hold no password.
package convert

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/redobridge/redobridge/internal/config"
	"github.com/redobridge/redobridge/internal/fault"
)

// Given holds what the command line says. It takes the place of the file's settings.
type Given struct{ Connect, User, PDB string }

// Result is a pipeline's settings. An empty text stands for the default.
type Result struct {
	Pipeline           string
	Connect, User, PDB string
	Pulsar, Namespace  string
	// One of these says where Debezium's offset is.
	OffsetTopic, OffsetFile string

	Tables, ExcludedTables                                         []string
	IncludedColumns, ExcludedColumns, MaskedColumns, HashedColumns []string
	Keys                                                           map[string][]string
	ExcludedUsers                                                  []string
	SkipLOBs, NoSnapshot, ArchiveOnly                              bool

	TopicPrefix, Topic string
	// Flat is set if a transform unwraps the events. Format then goes unused.
	Flat                       bool
	Tombstones, TruncateEvents bool
	// Format has the other keys of publish.debezium.
	Format map[string]string

	// Notes lists the settings that were not carried over, or not exactly.
	Notes []Remark
}

type converter struct {
	Result
	*settings
	document *document
	// legacy is set if the settings have the names of Debezium 1.9.
	legacy bool
	// database is the name that Debezium puts before a table's, or * if it is not known. captured is Tables with no quotes.
	database string
	captured []string
}

// File converts a Pulsar source's YAML or JSON, Kafka Connect's JSON or properties, a KafkaConnector resource, or the
// properties of Debezium Server. Its error names every setting that stands in the way.
func File(path string, given Given) (*Result, error) {
	d, err := readDocument(path)
	if err != nil {
		return nil, err
	}
	c := &converter{Result: Result{Keys: map[string][]string{}, Format: map[string]string{}}, settings: newSettings(d), document: d}
	c.convertNames()
	c.convertConnection(given)
	c.convertPulsar()
	c.convertTables()
	c.convertColumns()
	c.convertKeys()
	c.convertCapture()
	c.convertFormat()
	c.convertPlugins()
	c.listRest()
	if len(c.refusals) > 0 {
		lines := []string{path + " cannot be converted as it is:"}
		for _, r := range c.refusals {
			lines = append(lines, r.String())
		}
		return nil, fault.NotConvertible.Errorf("%s", strings.Join(lines, "\n  "))
	}
	c.Notes = c.notes
	slices.SortStableFunc(c.Notes, func(a, b Remark) int { return cmp.Compare(a.Setting, b.Setting) })
	return &c.Result, nil
}

// outer takes a member from around the settings.
func (c *converter) outer(name string) string {
	text, _ := c.document.outer[name].(string)
	delete(c.document.outer, name)
	return strings.TrimSpace(text)
}

var (
	topicPrefix   = regexp.MustCompile(`^[\w.-]+$`)
	pulsarName    = regexp.MustCompile(`^[\w.=:/-]+$`)
	otherDatabase = regexp.MustCompile(`(?i)debezium.*(mysql|mariadb|postgres|mongodb|mssql|sqlserver|db2)`)
)

func (c *converter) convertNames() {
	for _, name := range []string{"connector.class", "task.class"} {
		if class := c.text(name); class != "" && !strings.Contains(class, "OracleConnector") {
			c.refuse(name, "it is not Debezium's Oracle connector")
		}
	}
	for _, name := range []string{"archive", "className", "class"} {
		if otherDatabase.MatchString(c.outer(name)) {
			c.refuse(name, "it is not Debezium's Oracle connector")
		}
	}
	name, prefix := c.take("topic.prefix", "database.server.name")
	if c.legacy = name != "topic.prefix"; !topicPrefix.MatchString(prefix) {
		c.refuse(name, "it is missing, or has other characters than letters, digits, _, - and .")
	}
	// Our own topics begin with the pipeline's name, and one of them would otherwise be Debezium's transaction topic.
	c.TopicPrefix, c.Pipeline = prefix, "cdc-"+strings.ReplaceAll(prefix[:min(len(prefix), 60)], ".", "-")
	switch delimiter := c.choice("topic.delimiter", ".", "_", "-"); delimiter {
	case "_", "-":
		c.Topic = strings.Join([]string{prefix, "{schema}", "{table}"}, delimiter)
	}
}

func (c *converter) convertPulsar() {
	source := cmp.Or(c.outer("name"), c.text("name"))
	if c.document.pulsar {
		c.convertSource(source)
	} else {
		c.OffsetFile = cmp.Or(c.text("offset.storage.file.filename"), "debezium-offset.json")
	}
	for _, name := range slices.Sorted(maps.Keys(c.document.outer)) {
		switch members, _ := c.document.outer[name].(map[string]any); {
		case members["cryptoConfig"] != nil:
			c.refuse(name, "its cryptoConfig encrypts messages, and the pipeline would publish them in clear")
		case mayHide.MatchString(name) || strings.Contains(name, ".") || strings.HasPrefix(name, "transformFunction"):
			c.refuse(name, "it stands outside the connector's settings, and may hold data back")
		default:
			c.note(name, "has no counterpart")
		}
	}
}

// convertSource takes what is particular to Pulsar's source.
func (c *converter) convertSource(source string) {
	home := cmp.Or(c.outer("tenant"), "public") + "/" + cmp.Or(c.outer("namespace"), "default")
	c.Namespace = cmp.Or(c.text("topic.namespace"), home)
	c.Pulsar = c.text("schema.history.internal.pulsar.service.url", "database.history.pulsar.service.url", "pulsar.service.url")
	switch topic := strings.TrimPrefix(c.text("offset.storage.topic"), "persistent://"); {
	case strings.Contains(topic, "/"):
		c.OffsetTopic = topic
	case topic != "":
		c.OffsetTopic = "public/default/" + topic
	case source != "":
		c.OffsetTopic = home + "/" + source + "-debezium-offset-topic"
	default:
		c.refuse("name", "the offset topic is named after the source, so add its name, or offset.storage.topic")
	}
	if !pulsarName.MatchString(c.Namespace + "/" + c.OffsetTopic) {
		c.refuse("name", "it, tenant, namespace, topic.namespace and offset.storage.topic may have only letters, digits and _-.=:")
	}
}

func (c *converter) convertCapture() {
	c.choice("database.connection.adapter", "logminer")
	c.SkipLOBs = !c.flag("lob.enabled", false)
	c.ArchiveOnly = c.flag("log.mining.archive.log.only.mode", false)
	mode := c.choice("snapshot.mode", "initial", "when_needed", "always", "no_data", "schema_only", "recovery", "schema_only_recovery")
	if c.NoSnapshot = mode != "" && mode != "initial" && mode != "when_needed" && mode != "always"; mode == "always" || mode == "when_needed" {
		c.note("snapshot.mode", "a table is read again only when its copies would be wrong otherwise, or by `redobridge snapshot`")
	}
	for _, user := range splitAtCommas(c.text("log.mining.username.exclude.list")) {
		c.ExcludedUsers = append(c.ExcludedUsers, slices.Compact([]string{user, strings.ToUpper(user)})...)
	}
	// Debezium 1.9 skips nothing by default, and later releases skip truncates.
	name, list := c.take("skipped.operations")
	skipped := splitAtCommas(strings.ToLower(list))
	c.TruncateEvents = !slices.Contains(skipped, "t") && (skipped != nil || c.legacy)
	if slices.ContainsFunc(skipped, func(op string) bool { return op != "t" && op != "none" }) {
		c.refuse(name, "inserts, updates and deletes cannot be left out")
	}
}

var valueModes = map[string][]string{
	"decimal.handling.mode":  config.Words[config.DecimalMode](),
	"time.precision.mode":    config.Words[config.TimePrecisionMode](),
	"interval.handling.mode": config.Words[config.IntervalMode](),
	"binary.handling.mode":   config.Words[config.BinaryMode](),
}

// plainConverter matches the converters of Kafka, Confluent and Apicurio, which only encode, also where Pulsar has shaded them.
var plainConverter = regexp.MustCompile(`(^|\.)(org\.apache\.kafka\.connect|io\.confluent\.connect|io\.apicurio\.registry)\.[\w.]+$`)

func (c *converter) convertFormat() {
	for _, name := range slices.Sorted(maps.Keys(valueModes)) {
		if value := c.choice(name, valueModes[name]...); value != "" {
			c.Format[strings.ReplaceAll(name, ".", "_")] = value
		}
	}
	if legacy := c.flag("legacy.decimal.handling.strategy", c.legacy); legacy && cmp.Or(c.Format["decimal_handling_mode"], "precise") != "precise" {
		c.Format["legacy_decimal_handling_strategy"] = "true"
	}
	c.Format["include_schema_changes"] = strconv.FormatBool(c.flag("include.schema.changes", true))
	c.Format["provide_transaction_metadata"] = strconv.FormatBool(c.flag("provide.transaction.metadata", false))
	if name, text := c.take("heartbeat.interval.ms"); text != "" {
		millis, err := strconv.ParseUint(text, 10, 31)
		if c.Format["heartbeat_interval"] = (time.Duration(millis) * time.Millisecond).String(); err != nil {
			c.refuse(name, "it is not a number of milliseconds")
		}
	}
	for _, name := range []string{"key.converter", "value.converter"} {
		switch class := c.text(name); {
		case class == "" || strings.HasSuffix(class, "kafka.connect.json.JsonConverter"):
		case plainConverter.MatchString(class):
			c.note(name, "events are written as JSON, so readers must change, and so must the topics, whose schema would refuse them")
		default:
			c.refuse(name, "this class may encrypt data or hold it back; if it does neither, remove it from a copy of the file")
		}
	}
	// Pulsar's source drops every tombstone, and has a setting of its own for the schemas.
	envelope := "json-with-envelope"
	if c.Tombstones = c.flag("tombstones.on.delete", true) && !c.document.pulsar; !c.document.pulsar {
		envelope = "value.converter.schemas.enable"
	}
	c.Format["json_with_envelope"] = strconv.FormatBool(c.flag(envelope, false))
}
