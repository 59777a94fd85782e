package assert

func (s *settings) requireCorrelate(proxy, who string) {
	s.require(s.proxy(proxy).Correlate != "", "%s needs correlate on proxy %s: a header that the service passes on, such as X-Request-Id", who, proxy)
}

// sharesIDs reports that we retried, and so sent one id more than once.
func (s scope) sharesIDs() bool { return s.retried().Count > 0 }

// untraced is why the traces do not tell what each request did, or nil if they do.
func (s scope) untraced(proxy string) *Result {
	switch calls := s.calls(proxy); {
	case s.sharesIDs():
		return new(ourRetries())
	case calls.Calls == 0:
		return new(s.noTraffic(proxy))
	case len(calls.Traces) == 0 || !calls.AllTraced():
		return new(s.withoutID(proxy))
	}
	return nil
}

func ourRetries() Result {
	return inconclusive("our own retries repeat requests, ids and all, so the calls of one cannot be told").advise("Leave out the request's retry.")
}

const listHealthChecks = "If the service makes health checks, list their path under the proxy's uncounted."

func (s scope) withoutID(proxy string) Result {
	return inconclusive("not every call to %s carried %s from a request", proxy, s.proxy(proxy).Correlate).
		advise("Have the service pass that header on with every attempt. %s If calls of the phase before ran into this one, set drain: true on that.", listHealthChecks)
}
