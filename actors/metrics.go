package actors

// Metrics. A request costs two atomic additions; everything else is computed when somebody scrapes. Labels come
// from the host's definition, never from a client, so their number is bounded.

import (
	"cmp"
	"io"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/common/expfmt"

	"github.com/agentsurface/agentsurface/agent"
	"github.com/agentsurface/agentsurface/codecs"
)

// latencyBounds run from a quick action to a slow load, about three to a decade.
var latencyBounds = [...]time.Duration{
	5 * time.Microsecond, 10 * time.Microsecond, 25 * time.Microsecond, 50 * time.Microsecond, 100 * time.Microsecond,
	250 * time.Microsecond, 500 * time.Microsecond, time.Millisecond, 2500 * time.Microsecond, 5 * time.Millisecond,
	10 * time.Millisecond, 25 * time.Millisecond, 100 * time.Millisecond, 250 * time.Millisecond, time.Second, 10 * time.Second,
}

// A series is the requests of one action on one transport.
type series struct {
	buckets [len(latencyBounds) + 1]atomic.Uint64
	total   atomic.Int64
}

// A tally is an action's or a method's series, by port. It outlives changes of the catalog.
type tally struct {
	name   string
	byPort atomic.Pointer[[]*series]
}

type metrics struct {
	rt       *Runtime
	registry *prometheus.Registry
	errors   *prometheus.CounterVec
	gaps     *prometheus.CounterVec
	restarts *prometheus.CounterVec
	byMethod map[*method]*tally

	mu      sync.Mutex
	tallies map[string]*tally
}

var (
	requestsDesc    = prometheus.NewDesc("agentsurface_requests_total", "Requests answered.", []string{"action", "transport"}, nil)
	latencyDesc     = prometheus.NewDesc("agentsurface_request_duration_seconds", "Time from a request's arrival to its encoded reply.", []string{"action", "transport"}, nil)
	depthDesc       = prometheus.NewDesc("agentsurface_queue_depth", "Requests waiting for a worker or for the main loop.", []string{"queue"}, nil)
	connectionsDesc = prometheus.NewDesc("agentsurface_connections", "Open connections.", []string{"transport"}, nil)
	upDesc          = prometheus.NewDesc("agentsurface_transport_up", "Whether the transport is accepting.", []string{"transport"}, nil)
	bufferedDesc    = prometheus.NewDesc("agentsurface_buffered_bytes", "Bytes counted against Limits.BufferedBytes.", nil, nil)
	eventsDesc      = prometheus.NewDesc("agentsurface_events_total", "Events emitted.", nil, nil)
	subscribersDesc = prometheus.NewDesc("agentsurface_subscribers", "Connections and polls that wait for events.", nil, nil)
)

func newMetrics(rt *Runtime) *metrics {
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return prometheus.NewCounterVec(prometheus.CounterOpts{Name: "agentsurface_" + name, Help: help}, labels)
	}
	m := &metrics{
		rt: rt, registry: prometheus.NewRegistry(), tallies: map[string]*tally{}, byMethod: map[*method]*tally{},
		errors:   counter("request_errors_total", "Requests refused or failed.", "action", "transport", "code"),
		gaps:     counter("event_gaps_total", "Gaps reported to subscribers that fell behind.", "transport"),
		restarts: counter("restarts_total", "Panics and failures that were contained.", "part"),
	}
	for _, method := range methods {
		m.byMethod[method] = m.tally(method.name)
	}
	m.byMethod[&unknownMethod], m.byMethod[&ownMethod] = m.tally(unknownMethod.name), m.tally(unknownMethod.name)
	for _, part := range []string{"action", "bus", "codec", "connection", "host", "listener", "worker", "writer"} {
		m.restarts.WithLabelValues(part)
	}
	m.registry.MustRegister(m, m.errors, m.gaps, m.restarts)
	return m
}

func (m *metrics) tally(name string) *tally {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.tallies[name] == nil {
		m.tallies[name] = &tally{name: name}
		m.tallies[name].byPort.Store(new([]*series))
	}
	return m.tallies[name]
}

func (m *metrics) series(t *tally, port int) *series {
	if all := *t.byPort.Load(); port < len(all) {
		return all[port]
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	all := slices.Clone(*t.byPort.Load())
	for len(all) <= port {
		all = append(all, new(series))
	}
	t.byPort.Store(&all)
	return all[port]
}

// observe counts a request whose reply is in its frame.
func (m *metrics) observe(r *request) {
	var t *tally
	if r.entry != nil {
		t = r.entry.tally
	} else {
		t = m.byMethod[r.method]
	}
	took, bucket := m.rt.now()-r.arrived, 0
	for bucket < len(latencyBounds) && took > latencyBounds[bucket] {
		bucket++
	}
	s := m.series(t, r.conn.port.index)
	s.buckets[bucket].Add(1)
	s.total.Add(int64(took))
	var code agent.Code
	if r.frame.Err != nil {
		code = r.frame.Err.Code
	} else if result, ok := r.frame.Value.(*codecs.Result); ok && !result.OK {
		code = cmp.Or(result.Code, agent.CodeFailed)
	}
	if code != "" {
		if counter, err := m.errors.GetMetricWithLabelValues(t.name, r.conn.port.name, string(code)); err == nil {
			counter.Inc()
		}
	}
}

func (m *metrics) Describe(descs chan<- *prometheus.Desc) {
	for _, d := range []*prometheus.Desc{requestsDesc, latencyDesc, depthDesc, connectionsDesc, upDesc, bufferedDesc, eventsDesc, subscribersDesc} {
		descs <- d
	}
}

func (m *metrics) Collect(out chan<- prometheus.Metric) {
	rt := m.rt
	gauge := func(desc *prometheus.Desc, n int, labels ...string) {
		out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, float64(n), labels...)
	}
	gauge(depthDesc, rt.serial.depth(), "ordinary")
	gauge(depthDesc, rt.pool.depth(), "concurrent")
	gauge(bufferedDesc, int(rt.budget.Used()))
	gauge(subscribersDesc, rt.bus.audience())
	out <- prometheus.MustNewConstMetric(eventsDesc, prometheus.CounterValue, float64(rt.bus.last.Load()))
	for _, status := range rt.Health() {
		up := 0
		if status.Up {
			up = 1
		}
		gauge(upDesc, up, status.Name)
		gauge(connectionsDesc, status.Connections, status.Name)
	}
	m.mu.Lock()
	tallies := make([]*tally, 0, len(m.tallies))
	for _, t := range m.tallies {
		tallies = append(tallies, t)
	}
	m.mu.Unlock()
	for _, t := range tallies {
		all := *t.byPort.Load()
		for i, port := range rt.allPorts()[:len(all)] {
			all[i].collect(out, t.name, port.name)
		}
	}
}

func (s *series) collect(out chan<- prometheus.Metric, labels ...string) {
	buckets, count := map[float64]uint64{}, uint64(0)
	for i := range s.buckets {
		if count += s.buckets[i].Load(); i < len(latencyBounds) {
			buckets[latencyBounds[i].Seconds()] = count
		}
	}
	if count > 0 {
		out <- prometheus.MustNewConstMetric(requestsDesc, prometheus.CounterValue, float64(count), labels...)
		out <- prometheus.MustNewConstHistogram(latencyDesc, count, time.Duration(s.total.Load()).Seconds(), buckets, labels...)
	}
}

// Register adds the application's own metrics.
func (rt *Runtime) Register(collector prometheus.Collector) error {
	return rt.metrics.registry.Register(collector)
}

// WriteMetrics writes every metric in Prometheus's text format.
func (rt *Runtime) WriteMetrics(w io.Writer) error {
	for _, port := range rt.allPorts() {
		rt.metrics.gaps.WithLabelValues(port.name)
	}
	families, err := rt.metrics.registry.Gather()
	for _, family := range families {
		if _, err := expfmt.MetricFamilyToText(w, family); err != nil {
			return err
		}
	}
	return err
}
