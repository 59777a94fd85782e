// Package envfile reads a service's .env file, and finds the addresses in its values.
package envfile

import (
	"cmp"
	"errors"
	"net"
	"regexp"
	"strconv"
	"strings"

	"github.com/joho/godotenv"

	"github.com/overload/overload/internal/textfile"
)

// MaxBytes is the limit on a file.
const MaxBytes = 1 << 20

// Parse gives the variables in a file's content. Its error quotes none of it.
func Parse(path string, content []byte) (map[string]string, error) {
	if len(content) > MaxBytes {
		return nil, errors.New("over 1 MiB, the limit for an env file")
	}
	text, err := textfile.Decode(path, content)
	if err != nil {
		return nil, err
	}
	values, err := godotenv.UnmarshalBytes(text)
	if _, nameless := values[""]; err != nil || nameless {
		return nil, errors.New("not an env file: write each line as NAME=VALUE, and close every quote")
	}
	return values, nil
}

// Address is the server that a value names.
type Address struct {
	Scheme, Host, Port string

	before, after string
}

var (
	inURL = regexp.MustCompile(`([A-Za-z][\w+.-]*)://(?:[^?\s]*@)?((\[[\da-fA-F:.]+\]|[\w.-]+)(?::(\d+))?)(?:$|[/?#,;\s])`)
	bare  = regexp.MustCompile(`(?:^|[=(@\s])()((\[[\da-fA-F:.]+\]|\d+\.\d+\.\d+\.\d+|[A-Za-z][\w.-]*):(\d{2,5}))(?:$|[)/,;\s])`)

	usualPorts = map[string]string{
		"http": "80", "https": "443", "ws": "80", "wss": "443", "grpc": "80", "grpcs": "443", "postgres": "5432", "postgresql": "5432",
		"mysql": "3306", "mariadb": "3306", "redis": "6379", "rediss": "6379", "mongodb": "27017", "amqp": "5672", "amqps": "5671", "nats": "4222",
	}
)

// Find gives the first URL or host:port in a value. Port is empty where neither the URL nor its scheme gives one.
func Find(value string) (Address, bool) {
	at := inURL.FindStringSubmatchIndex(value)
	if at == nil && !strings.Contains(value, "://") {
		at = bare.FindStringSubmatchIndex(value)
	}
	if at == nil {
		return Address{}, false
	}
	group := func(n int) string { return value[max(at[2*n], 0):max(at[2*n+1], 0)] }
	a := Address{Scheme: strings.ToLower(group(1)), Host: strings.Trim(group(3), "[]"), before: value[:at[4]], after: value[at[5]:]}
	protocol, _, _ := strings.Cut(a.Scheme, "+") // as in postgresql+asyncpg
	a.Port = cmp.Or(group(4), usualPorts[protocol])
	_, err := strconv.ParseUint(cmp.Or(a.Port, "0"), 10, 16)
	return a, err == nil
}

// HostPort is where to connect.
func (a Address) HostPort() string { return net.JoinHostPort(a.Host, a.Port) }

// At is the whole value, with another host:port in place of this one.
func (a Address) At(hostPort string) string { return a.before + hostPort + a.after }
