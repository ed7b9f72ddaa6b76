package config

// choice is a setting that takes one of a few words.
type choice interface{ words() []string }

// Words returns the words that a choice takes.
func Words[T choice]() []string {
	var setting T
	return setting.words()
}

// The settings that are choices.
type (
	// Delivery is the guarantee that the pipeline gives.
	Delivery string
	// OnError is what an undecodable row does.
	OnError string
	// OnRowsRemoved is what DDL that removes rows does.
	OnRowsRemoved string
	// OnUnloggedLoad is what a write without redo does.
	OnUnloggedLoad string
	// OnKeyChange is what a change of a table's key does.
	OnKeyChange string
	// LOBMode is where LOB values come from.
	LOBMode string
	// SnapshotMode is whether existing rows are read.
	SnapshotMode string
	// Compression is a codec for messages.
	Compression string
	// Format is the encoding of table events.
	Format string
	// DecimalMode, TimePrecisionMode, IntervalMode and BinaryMode are Debezium's modes for values.
	DecimalMode       string
	TimePrecisionMode string
	IntervalMode      string
	BinaryMode        string
	// TimeZones is how values with a time zone are written.
	TimeZones string
	// Oversize is what an event above the broker's limit does.
	Oversize string
	// AgeAction is what a transaction above the age limit does.
	AgeAction string
	// LogFormat is how log records are written.
	LogFormat string
	// LogLevel is one of the levels of log/slog.
	LogLevel string
)

// Their words.
const (
	ExactlyOnce Delivery = "exactly_once"
	AtLeastOnce Delivery = "at_least_once"

	StopOnError OnError = "stop"
	DeadLetter  OnError = "dlq"

	Follow            OnRowsRemoved = "follow"
	Announce          OnRowsRemoved = "announce"
	StopOnRowsRemoved OnRowsRemoved = "stop"

	PreventLoad       OnUnloggedLoad = "prevent"
	SnapshotAfterLoad OnUnloggedLoad = "snapshot"
	AnnounceLoad      OnUnloggedLoad = "announce"

	SnapshotAfterKeyChange OnKeyChange = "snapshot"
	AnnounceKeyChange      OnKeyChange = "announce"

	InlineLOBs   LOBMode = "inline"
	ReselectLOBs LOBMode = "reselect"
	SkipLOBs     LOBMode = "skip"

	InitialSnapshot SnapshotMode = "initial"
	NoSnapshot      SnapshotMode = "never"

	AutoCompression Compression = "auto"
	Uncompressed    Compression = "none"
	LZ4             Compression = "lz4"
	Zstd            Compression = "zstd"
	Zlib            Compression = "zlib"
	Snappy          Compression = "snappy"

	JSON     Format = "json"
	Avro     Format = "avro"
	Debezium Format = "debezium"
	Flat     Format = "flat"

	KeepZones TimeZones = "keep"
	UTC       TimeZones = "utc"

	ChunkOversize Oversize = "chunk"
	StopOversize  Oversize = "stop"

	FailOld    AgeAction = "fail"
	DiscardOld AgeAction = "discard"

	TextLog LogFormat = "text"
	JSONLog LogFormat = "json"
)

func (Delivery) words() []string       { return spell(ExactlyOnce, AtLeastOnce) }
func (OnError) words() []string        { return spell(StopOnError, DeadLetter) }
func (OnRowsRemoved) words() []string  { return spell(Follow, Announce, StopOnRowsRemoved) }
func (OnUnloggedLoad) words() []string { return spell(PreventLoad, SnapshotAfterLoad, AnnounceLoad) }
func (OnKeyChange) words() []string    { return spell(SnapshotAfterKeyChange, AnnounceKeyChange) }
func (LOBMode) words() []string        { return spell(InlineLOBs, ReselectLOBs, SkipLOBs) }
func (SnapshotMode) words() []string   { return spell(InitialSnapshot, NoSnapshot) }
func (Compression) words() []string {
	return spell(AutoCompression, Uncompressed, LZ4, Zstd, Zlib, Snappy)
}
func (Format) words() []string    { return spell(JSON, Avro, Debezium, Flat) }
func (TimeZones) words() []string { return spell(KeepZones, UTC) }
func (Oversize) words() []string  { return spell(ChunkOversize, StopOversize) }
func (AgeAction) words() []string { return spell(FailOld, DiscardOld) }
func (LogFormat) words() []string { return spell(TextLog, JSONLog) }
func (LogLevel) words() []string  { return spell("debug", "info", "warn", "error") }

func (DecimalMode) words() []string  { return spell("precise", "string", "double") }
func (IntervalMode) words() []string { return spell("numeric", "string") }
func (BinaryMode) words() []string   { return spell("bytes", "base64", "base64-url-safe", "hex") }
func (TimePrecisionMode) words() []string {
	return spell("adaptive", "adaptive_time_microseconds", "connect", "isostring", "microseconds", "nanoseconds")
}

func spell[T ~string](choices ...T) (words []string) {
	for _, c := range choices {
		words = append(words, string(c))
	}
	return words
}
