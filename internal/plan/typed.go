package plan

// TypedYAML is [Request.YAML] with the credentials as they were typed, for a plan that is run and never written.
func (r *Request) TypedYAML() string {
	return new(saver).encode(tagged(r.flags.requestKeys(r.flags.reader())))
}
