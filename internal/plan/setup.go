package plan

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"github.com/overload/overload/attack"
)

// Setup is a request that is sent before the load, for values that later requests need.
type Setup struct {
	Request  attack.Request
	Config   attack.Config // that sends it
	Captures []Capture
	Table    string        // of [attack.Data], where the captures go
	Every    time.Duration // 0 if it is never renewed

	line Problem
	each dataFile // zero without each
}

// Rows is how many times the request is sent.
func (s Setup) Rows() int {
	if s.each.Table == nil {
		return 1
	}
	return s.each.Len()
}

// Problem says where the plan has the request, and its data file the row.
func (s Setup) Problem(row int, err error) error {
	p := s.line
	if failed, ok := errors.AsType[captureError](err); ok {
		p.Line = failed.line
	}
	if p.Message = "setup " + s.Request.Name; s.each.Table != nil {
		p.Message += ", for " + s.each.place(row)
	}
	return fmt.Errorf("%s: %w", p, err)
}

// Capture names a value in the reply to a setup request.
type Capture struct {
	Name string

	from  string // field, header or cookie
	where string // its path or name
	line  int
}

type captureError struct {
	error
	line int
}

// Find gives the value, which is never empty. Its error quotes nothing of the reply.
func (c Capture) Find(reply attack.Reply) (string, error) {
	var value string
	var err error
	switch c.from {
	case "header":
		value = reply.Header.Get(c.where)
	case "cookie":
		// The last one counts, as in a browser: a login may clear a session and then set it.
		for _, cookie := range slices.Backward((&http.Response{Header: reply.Header}).Cookies()) {
			if cookie.Name == c.where {
				if value = cookie.Value; cookie.Quoted && value != "" {
					value = `"` + value + `"` // as a browser sends it back
				}
				break
			}
		}
	default:
		if body := withoutBOM(reply.Body); json.Valid(body) { // unlike gjson's test, this one limits nesting
			value = gjson.GetBytes(body, c.where).String()
		} else {
			err = errors.New("the reply is not JSON, so it has no field " + c.where)
		}
	}
	if value == "" && err == nil {
		err = fmt.Errorf("the reply has no %s %s, or an empty one", c.from, c.where)
	}
	if err != nil {
		return "", captureError{fmt.Errorf("capture %s: %w (its status was %s)", c.Name, err, reply.Cause), c.line}
	}
	return value, nil
}
