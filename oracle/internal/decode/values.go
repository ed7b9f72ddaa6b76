package decode

import (
	"errors"
	"fmt"

	"github.com/redobridge/redobridge/bridge"
	"github.com/redobridge/redobridge/internal/fault"
	"github.com/redobridge/redobridge/oracle/internal/redosql"
	"github.com/redobridge/redobridge/oracle/internal/value"
)

// Options say how the database writes values, and how events should.
type Options struct {
	// Charset and NationalCharset are Oracle's names. The defaults are AL32UTF8 and AL16UTF16.
	Charset, NationalCharset string
	// TimeZone is the session's, in which literals WITH LOCAL TIME ZONE are written. The default is UTC.
	TimeZone string
	// DatabaseTimeZone is DBTIMEZONE, in which such values are stored. The default is TimeZone.
	DatabaseTimeZone string
	// UTC writes values WITH TIME ZONE in UTC.
	UTC bool
	// HashKey keys the HMAC of hashed columns.
	HashKey []byte
	// MaxLOB is the pipeline's setting, from which the limit on a text follows.
	MaxLOB int64
}

// Values writes column values as events hold them, and hides those that a layout says to hide.
// It serves one goroutine.
type Values struct {
	charset, national       value.Charset
	sessionZone, storedZone value.Zone
	utc                     bool
	maxQuoted               int64
	hasher                  *bridge.Hasher // nil without a key
	layouts                 map[*bridge.Table]*layout
	raw, text               []byte // scratch
}

// NewValues fails if a time zone is unknown. An unknown character set is a fault of the first value that needs it.
func NewValues(o Options) (*Values, error) {
	v := &Values{
		charset:   value.NewCharset(o.Charset, value.UTF8),
		national:  value.NewCharset(o.NationalCharset, "AL16UTF16"),
		utc:       o.UTC,
		maxQuoted: bridge.MaxQuotedText(o.MaxLOB),
		layouts:   map[*bridge.Table]*layout{},
	}
	if len(o.HashKey) > 0 {
		v.hasher = bridge.NewHasher(o.HashKey)
	}
	var err error
	if v.sessionZone, err = zoneOr(o.TimeZone, value.Zone{}); err != nil {
		return nil, err
	}
	if v.storedZone, err = zoneOr(o.DatabaseTimeZone, v.sessionZone); err != nil {
		return nil, err
	}
	return v, nil
}

func zoneOr(name string, fallback value.Zone) (value.Zone, error) {
	if name == "" {
		return fallback, nil
	}
	zone, err := value.ParseZone([]byte(name))
	if err != nil {
		return zone, fmt.Errorf("the time zone %.64q is neither an offset nor a known region", name)
	}
	return zone, nil
}

// Selected converts what a query selected from a column: text, or raw bytes for RAW and BLOB.
// Nil is NULL, and so is empty text unless the column is a LOB. The result is the caller's to keep.
func (v *Values) Selected(t *bridge.Table, index int, text []byte) (bridge.Value, error) {
	c := &v.layout(t).columns[index]
	null := text == nil || len(text) == 0 && !c.Kind.IsLOB()
	out, hidden := appendHidden(nil, c, null, len(text) == 0)
	var err error
	switch {
	case hidden:
		return out, nil
	case null:
		return bridge.Value(jsonNull), nil
	case c.Kind == bridge.KindBytes || c.Kind == bridge.KindBLOB:
		out = value.AppendBytes(nil, text)
	default:
		out, err = v.appendText(make([]byte, 0, min(len(text)+4, 64<<10)), c, text)
	}
	if err == nil && c.Treatment == bridge.Hashed {
		out, err = v.hash(out, 0)
	}
	if err != nil {
		cause := c.unreadable(err)
		return nil, cause.Code.Errorf("table %s, %s", Printable(t.Name.String()), cause.Text)
	}
	return out, nil
}

func (c *column) unreadable(err error) *Cause {
	code := fault.UnreadableValue
	if errors.Is(err, errTooLarge) {
		code = fault.LOBTooLarge
	}
	return causef(code, "column %.128q of type %.64s: %v", c.Name, Printable(c.Type), err)
}

const jsonNull = "null"

var errWrongForm = errors.New("its value has a form that does not suit the type")

// appendValue appends a value of a statement. It appends nothing if the value is unknown.
func (v *Values) appendValue(dst []byte, c *column, e *redosql.Expr, stored bool) ([]byte, error) {
	lob := c.Kind.IsLOB()
	empty := lob && (e.Kind == redosql.LongString || e.Calls("EMPTY_CLOB") || e.Calls("EMPTY_BLOB") || stored && hasNoBytes(e))
	null := e.Kind == redosql.Null || e.Kind == redosql.Text && len(e.Text) == 0 && !lob
	if c.Treatment != bridge.Kept {
		if out, hidden := appendHidden(dst, c, null, empty); hidden {
			return out, nil
		}
	}
	switch {
	case null:
		return append(dst, jsonNull...), nil
	case empty:
		return append(dst, `""`...), nil
	case lob && (e.Kind == redosql.Unsupported || isLongData(c, e)):
		return append(dst, bridge.Unavailable...), nil
	case e.Kind == redosql.Unsupported, c.Kind == bridge.KindUnsupported && c.Treatment == bridge.Kept:
		return dst, nil
	case c.Treatment == bridge.Hashed && e.Calls(HashedFunction) && len(e.Args) == 1:
		return value.AppendText(dst, e.Args[0].Text)
	}
	first := len(dst)
	var err error
	if stored {
		dst, err = v.appendStored(dst, c, e)
	} else {
		dst, err = v.appendLiteral(dst, c, e)
	}
	if err == nil && c.Treatment == bridge.Hashed {
		return v.hash(dst, first)
	}
	return dst, err
}
