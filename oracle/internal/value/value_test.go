package value

import (
	"encoding/hex"
	"encoding/json"
	"errors"
	"math/big"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"
)

// check compares a conversion's results with JSON texts or errors.
func check(t *testing.T, convert func(text []byte) ([]byte, error), cases map[string]any) {
	t.Helper()
	for text, want := range cases {
		got, err := convert([]byte(text))
		if wantErr, ok := want.(error); ok && !errors.Is(err, wantErr) || !ok && (err != nil || string(got) != want) {
			t.Errorf("%q: got %s, %v; want %v", text, got, err, want)
		}
	}
}

func TestNumbers(t *testing.T) {
	check(t, func(b []byte) ([]byte, error) { return AppendDecimal(nil, b) }, map[string]any{
		"12.50": `"12.5"`, "-.5": `"-0.5"`, "+007": `"7"`, "-0.00": `"0"`, "100": `"100"`, "5.": `"5"`, " 1 ": `"1"`,
		"1.25E+1": `"12.5"`, "125e-5": `"0.00125"`, ".001E3": `"1"`, "0E99": `"0"`, "10.01": `"10.01"`,
		"2.5E+125": `"25` + strings.Repeat("0", 124) + `"`, "1E-130": `"0.` + strings.Repeat("0", 129) + `1"`,
		"12,5": errDecimalComma, "1,000.5": errDecimalComma, "1E999": errNumberRange, "1E-131": errNumberRange,
		"~": errNotNumber, ".": errNotNumber, "1E": errNotNumber, "1.2.3": errNotNumber, "Inf": errNotNumber, "--1": errNotNumber,
	})
	check(t, func(b []byte) ([]byte, error) { return AppendInteger(nil, b) }, map[string]any{
		"7": "7", "-0": "0", "1.0E+3": "1000", "-999999999999999999": "-999999999999999999",
		"7.5": errNotInteger, "1000000000000000000": errNotInteger,
	})
	check(t, func(b []byte) ([]byte, error) { return AppendFloat(nil, b, 32) }, map[string]any{
		"1.50000005E+010": "15000000000", "1.00000001E-001": "0.1", "3.40282347E+038": "3.4028235e+38", "0": "0",
		"Inf": `"Infinity"`, "-Inf": `"-Infinity"`, "Nan": `"NaN"`,
		"1E39": errNumberRange, "1,5E+000": errDecimalComma, "0x1p2": errNotNumber,
	})
	check(t, func(b []byte) ([]byte, error) { return AppendFloat(nil, b, 64) }, map[string]any{
		"1.0000000000000001E-001": "0.1", "-1.2345678901234567E+205": "-1.2345678901234567e+205", "4.9406564584124654E-324": "5e-324",
	})
}

func TestDecimalsAreExact(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	digits := func() (text string) {
		for range random.IntN(12) {
			text += string("0001259"[random.IntN(7)])
		}
		return text
	}
	for range 5000 {
		text := []string{"0", "-0"}[random.IntN(2)] + digits() + "." + digits() + "0E" + strconv.Itoa(random.IntN(60)-30)
		want, _ := new(big.Rat).SetString(text)
		places, _ := want.FloatPrec()
		if got, err := AppendDecimal(nil, []byte(text)); err != nil || string(got) != `"`+want.FloatString(places)+`"` {
			t.Fatalf("%s: got %s, %v", text, got, err)
		}
	}
}

// moments converts "text" or "text|mask".
func moments(write func(Moment) ([]byte, error)) func([]byte) ([]byte, error) {
	return func(b []byte) ([]byte, error) {
		text, mask, _ := strings.Cut(string(b), "|")
		m, err := ParseMoment([]byte(text), []byte(mask))
		if err != nil {
			return nil, err
		}
		return write(m)
	}
}

func TestDates(t *testing.T) {
	check(t, moments(func(m Moment) ([]byte, error) { return m.AppendLocal(nil) }), map[string]any{
		"2026-03-29 01:30:00.500000000":                              `"2026-03-29T01:30:00.5"`,
		" 2026-03-29 01:30:00.":                                      `"2026-03-29T01:30:00"`,
		"2026-03-29 01:30:00,000000001":                              `"2026-03-29T01:30:00.000000001"`,
		"2026-03-29":                                                 `"2026-03-29T00:00:00"`,
		"29-MAR-2026 12.05.00.25 AM":                                 `"2026-03-29T00:05:00.25"`,
		"0044-03-15 11:00:00 BC":                                     `"-0043-03-15T11:00:00"`,
		"0044-03-15 11:00:00 BC|YYYY-MM-DD HH24:MI:SS AD":            `"-0043-03-15T11:00:00"`,
		"-4712-01-01 00:00:00|SYYYY-MM-DD HH24:MI:SS":                `"-4711-01-01T00:00:00"`,
		"-0001-12-31|SYYYY-MM-DD":                                    `"0000-12-31T00:00:00"`,
		"0000-03-04 00:00:00|YYYY-MM-DD HH24:MI:SS":                  `"0000-03-04T00:00:00"`,
		"1500-02-29|YYYY-MM-DD":                                      `"1500-02-29T00:00:00"`,
		`2031-05-06T07:08:09|YYYY-MM-DD"T"HH24:MI:SS`:                `"2031-05-06T07:08:09"`,
		"20310506070809|yyyymmddhh24miss":                            `"2031-05-06T07:08:09"`,
		"06/05/2031 12:08:09 p.m.|DD/MM/YYYY HH:MI:SS A.M.":          `"2031-05-06T12:08:09"`,
		"May       6, 2031 07.08.09,5|Month DD, RRRR HH24.MI.SSXFF3": `"2031-05-06T07:08:09.5"`,

		"06-MAY-31|DD-MON-RR":                  errTwoDigitYear,
		"06-MAY-31 07.08.09.250000 PM":         errTwoDigitYear,
		"06/05/2031":                           errDateForm,
		"2031-05-06 07:08|YYYY-MM-DD HH:MI":    errNoMeridiem,
		"2031-05-06|YYYY/MM/DD":                errDateMask,
		"2031-05-06 07|YYYY-MM-DD":             errDateMask,
		"2462993|J":                            errMaskElement,
		"2031-05|YYYY-MM":                      errMaskElement,
		"1900-02-29":                           errNoSuchDate,
		"2031-05-06 24:00:00":                  errNoSuchDate,
		"2031-05-06 07:08:09 +01:00":           errHasZone,
		"2031-05-06 07:08:09.1234567891":       errUnknownZone,
		"2031-05-06 07:08:09 +01:00 CET extra": errDateForm,
	})
}

func TestTimeZones(t *testing.T) {
	check(t, moments(func(m Moment) ([]byte, error) { return m.AppendZoned(nil, false) }), map[string]any{
		"2026-03-29 01:30:00.500000000 +05:30":                          `"2026-03-29T01:30:00.5+05:30"`,
		"2026-03-29 01:30:00 -00:30":                                    `"2026-03-29T01:30:00-00:30"`,
		"2026-03-29 01:30:00 -00:00":                                    `"2026-03-29T01:30:00Z"`,
		"2026-03-29T01:30:00Z":                                          `"2026-03-29T01:30:00Z"`,
		"0333-11-05 06:00:00.000000000 +02:00 BC":                       `"-0332-11-05T06:00:00+02:00"`,
		"2026-07-01 12:00:00 AMERICA/NEW_YORK":                          `"2026-07-01T12:00:00-04:00"`,
		"2026-01-01 12:00:00.0 US/Pacific PST":                          `"2026-01-01T12:00:00-08:00"`,
		"2026-01-01 12:00:00 AFRICA/DAR_ES_SALAAM":                      `"2026-01-01T12:00:00+03:00"`,
		"2026-01-01 12:00:00 ETC/GMT+5":                                 `"2026-01-01T12:00:00-05:00"`,
		"2026-07-01 12:00:00 EST5EDT":                                   `"2026-07-01T12:00:00-04:00"`,
		"2026-10-25 02:30:00 Europe/Berlin CEST":                        `"2026-10-25T02:30:00+02:00"`,
		"2026-10-25 02:30 Europe/Berlin CET|YYYY-MM-DD HH24:MI TZR TZD": `"2026-10-25T02:30:00+01:00"`,
		"2026-10-25 03:00:00 Europe/Berlin":                             `"2026-10-25T03:00:00+01:00"`,

		"2026-10-25 02:30:00 Europe/Berlin": errClockFold,
		"2026-03-29 02:30:00 Europe/Berlin": errClockGap,
		"2026-03-29 02:30:00 Mars/Olympus":  errUnknownZone,
		"2026-03-29 02:30:00 Local":         errUnknownZone,
		"2026-03-29 02:30:00":               errLacksZone,
	})
	check(t, moments(func(m Moment) ([]byte, error) { return m.AppendZoned(nil, true) }), map[string]any{
		"2026-01-01 01:30:00.5 +05:30": `"2025-12-31T20:00:00.5Z"`,
		"9999-12-31 23:00:00 -02:00":   `"+10000-01-01T01:00:00Z"`,
	})
	kolkata, _ := ParseZone([]byte("Asia/Kolkata"))
	check(t, moments(func(m Moment) ([]byte, error) { return m.AppendInstant(nil, kolkata) }), map[string]any{
		"2026-10-25 02:30:00.25":     `"2026-10-24T21:00:00.25Z"`,
		"2026-10-25 02:30:00 +01:00": `"2026-10-25T01:30:00Z"`,
	})
}

func TestIntervals(t *testing.T) {
	check(t, func(b []byte) ([]byte, error) { return AppendInterval(nil, b, true) }, map[string]any{
		"+0012-03": `"P12Y3M"`, "-00-07": `"-P0Y7M"`, "-00-00": `"P0Y0M"`, "1-12": errNotInterval, "+1 00:00:00": errNotInterval,
	})
	check(t, func(b []byte) ([]byte, error) { return AppendInterval(nil, b, false) }, map[string]any{
		"-00005 04:03:02.123456": `"-P5DT4H3M2.123456S"`, "+00 00:00:00.000000": `"P0DT0H0M0S"`, "-0 00:00:00.5": `"-P0DT0H0M0.5S"`,
		"999999999 23:59:59.": `"P999999999DT23H59M59S"`, "+1-02": errNotInterval, "1 24:00:00": errNotInterval,
	})
}

func stored(convert func(raw []byte) ([]byte, error)) func([]byte) ([]byte, error) {
	return func(digits []byte) ([]byte, error) {
		raw, err := hex.DecodeString(string(digits))
		if err != nil {
			return nil, err
		}
		return convert(raw)
	}
}

func storedNumber(raw []byte) ([]byte, error) {
	text, err := NumberText(nil, raw)
	if err != nil {
		return nil, err
	}
	return AppendDecimal(nil, text)
}

func storedMoment(raw []byte) ([]byte, error) {
	m, err := StoredMoment(raw, false)
	if err != nil {
		return nil, err
	}
	return m.append(nil), nil
}

func TestStoredBytes(t *testing.T) {
	check(t, stored(storedNumber), map[string]any{
		"80": `"0"`, "c102": `"1"`, "c229": `"4000"`, "c10d33": `"12.5"`, "c033": `"0.5"`, "bf02": `"0.0001"`,
		"3e6466": `"-1"`, "3e3b3366": `"-42.5"`, "3f3366": `"-0.5"`, "3d3d66": `"-4000"`,
		"": errStoredForm, "00": errStoredForm, "ff65": errStoredForm, "c100": errStoredForm,
	})
	check(t, stored(storedMoment), map[string]any{
		"787e021c0e2e3c":             `"2026-02-28T13:45:59"`,
		"6438030f0c0101":             `"-0043-03-15T11:00:00"`,
		"787e031d021f011dcd6500":     `"2026-03-29T01:30:00.5"`,
		"787e031c1501011dcd6500195a": `"2026-03-29T01:30:00.5+05:30"`,
		"787e031d02010100000000111e": `"2026-03-28T21:30:00-03:30"`,
		"787e031d0201010000000085fc": errStoredRegion,
		"787e0d01010101":             errStoredForm,
		"787e0101000101":             errStoredForm,
		"787e":                       errStoredForm,
	})
	check(t, stored(func(raw []byte) ([]byte, error) { return AppendStoredFloat(nil, raw, 8*len(raw)) }), map[string]any{
		"bfc00000": "1.5", "403fffff": "-1.5", "ff800000": `"Infinity"`, "8000000000000000": "0", "4007ffffffffffff": "-1.5", "fff8000000000000": `"NaN"`,
	})
	check(t, stored(func(raw []byte) ([]byte, error) { return AppendStoredInterval(nil, raw, len(raw) == 5) }), map[string]any{
		"8000000c3f": `"P12Y3M"`, "8000000035": `"-P0Y7M"`, "8000000135": errStoredForm,
		"80000005403f3e875bca00": `"P5DT4H3M2.123456S"`, "7ffffffb38393a78a43600": `"-P5DT4H3M2.123456S"`,
	})
}

func TestCharsets(t *testing.T) {
	for _, c := range []struct {
		charset      Charset
		digits, want string
	}{
		{"AL32UTF8", "636166c3a9", "café"}, {"WE8ISO8859P1", "636166e9", "café"}, {"WE8MSWIN1252", "80", "€"},
		{"WE8ISO8859P15", "a4", "€"}, {"CL8MSWIN1251", "e4e0", "да"}, {"JA16SJIS", "93fa967b", "日本"}, {"JA16EUC", "c6fccbdc", "日本"},
		{"ZHS16GBK", "d6d0cec4", "中文"}, {"ZHT16MSWIN950", "a4a4a4e5", "中文"}, {"KO16MSWIN949", "c7d1", "한"},
		{"AL16UTF16", "00e9d83dde00", "é😀"}, {"UTF8", "61eda0bdedb880", "a😀"},
		{"AL32UTF8", "e9", ""}, {"US7ASCII", "c3a9", ""}, {"JA16SJIS", "93", ""}, {"AL16UTF16", "d83d", ""}, {"AL16UTF16", "00", ""},
		{"UTF8", "eda0bd", ""}, {"WE8EBCDIC500", "c1", ""},
	} {
		got, err := stored(func(raw []byte) ([]byte, error) { return c.charset.Decode(nil, raw) })([]byte(c.digits))
		if (err != nil) != (c.want == "") || err == nil && string(got) != c.want {
			t.Errorf("%s %s: got %q, %v; want %q", c.charset, c.digits, got, err, c.want)
		}
	}
}

func mustBeJSON(t *testing.T) func([]byte, error) {
	return func(out []byte, err error) {
		if err == nil && !json.Valid(out) {
			t.Fatalf("%q is not JSON", out)
		}
	}
}

func FuzzStoredBytes(f *testing.F) {
	for _, digits := range []string{"3e3b3366", "787e031c1501011dcd6500195a", "80000005403f3e875bca00", "8000000c3f", "bfc00000", "61eda0bdedb880"} {
		raw, _ := hex.DecodeString(digits)
		f.Add(raw)
	}
	f.Fuzz(func(t *testing.T, raw []byte) {
		valid := mustBeJSON(t)
		valid(storedNumber(raw))
		valid(storedMoment(raw))
		valid(AppendStoredFloat(nil, raw, 32))
		valid(AppendStoredFloat(nil, raw, 64))
		valid(AppendStoredInterval(nil, raw, true))
		valid(AppendStoredInterval(nil, raw, false))
		for _, c := range []Charset{"AL32UTF8", "UTF8", "AL16UTF16", "JA16SJIS", "ZHS32GB18030"} {
			if text, err := c.Decode(nil, raw); err == nil && !utf8.Valid(text) {
				t.Fatalf("%s gave %q", c, text)
			}
		}
	})
}

func FuzzText(f *testing.F) {
	f.Add([]byte("a\"\\\n\x00é"), []byte(""))
	f.Add([]byte("-1.5E+3"), []byte(""))
	f.Add([]byte("+1 02:03:04.5"), []byte(""))
	f.Add([]byte("2026-10-25 02:30:00.5 Europe/Berlin CET"), []byte(`SYYYY-MM-DD"" HH24:MI:SSXFF TZR TZD`))
	f.Fuzz(func(t *testing.T, text, mask []byte) {
		valid := mustBeJSON(t)
		valid(AppendInteger(nil, text))
		valid(AppendDecimal(nil, text))
		valid(AppendFloat(nil, text, 32))
		valid(AppendInterval(nil, text, len(mask)%2 == 1))
		if m, err := ParseMoment(text, mask); err == nil {
			valid(m.AppendInstant(nil, Zone{offset: -600}))
			valid(m.append(nil), nil)
		}
		var back string
		if out, err := AppendText(nil, text); (err == nil) != utf8.Valid(text) || err == nil && (json.Unmarshal(out, &back) != nil || back != string(text)) {
			t.Fatalf("%q became %q, %v", text, out, err)
		}
	})
}

// A plus sign changes no value, but keeps a text from the short ways that the usual spellings take.
func TestUsualSpellingsReadAsTheOthersDo(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	alike := func(usual string, convert func(text []byte) ([]byte, error)) {
		text := []byte(usual)
		for range random.IntN(3) {
			text[1+random.IntN(len(text)-1)] = "0019.:-/"[random.IntN(8)]
		}
		got, err := convert(text)
		if want, wantErr := convert(append([]byte("+"), text...)); string(got) != string(want) || !errors.Is(err, wantErr) {
			t.Fatalf("%s: got %s, %v; want %s, %v", text, got, err, want, wantErr)
		}
	}
	for range 5000 {
		digits := strconv.FormatUint(10+random.Uint64()>>(1+random.IntN(63)), 10)
		alike(digits, func(b []byte) ([]byte, error) { return AppendInteger(nil, b) })
		alike(digits, func(b []byte) ([]byte, error) { return AppendDecimal(nil, b) })
		alike("2026-03-29 01:30:00.5", moments(func(m Moment) ([]byte, error) { return m.AppendLocal(nil) }))
	}
}
