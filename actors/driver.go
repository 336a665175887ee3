package actors

// The goroutines of a connection. Its actor decides and never blocks; whatever may block is a task, which the actor
// gives to the goroutine that has just sent it a message. The reader is the only permanent one. It reads, runs what can
// run in place and writes the replies, so a quick call never changes goroutine. A message from anybody else wakes a
// helper, which lives for as long as it gets tasks.

import (
	"errors"
	"io"
	"sync"
	"sync/atomic"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/agentsurface/agentsurface/actors/internal/outbox"
	"github.com/agentsurface/agentsurface/agent"
	"github.com/agentsurface/agentsurface/internal/callctx"
	"github.com/agentsurface/agentsurface/internal/fault"
)

// maxReports is how many reports of progress may wait in a connection's mailbox.
const maxReports = 64

// A link is what others know of a connection: its address, and what never changes.
type link struct {
	port    *Port
	channel agent.Channel // nil for an exchange
	traits  agent.Traits
	pid     *actor.PID

	resume  chan struct{} // tells a reader that waits to ask again
	closed  chan struct{} // closed once the channel is; or for an exchange, once the actor has stopped
	parked  chan func()   // the caller of an exchange receives from it while it waits
	wake    atomic.Value  // of func(): runs the mailbox
	reports atomic.Int32
	// finished is the number of the last batch of events that has been passed on.
	finished atomic.Int64
}

// spawn starts the connection's actor. It reports false if the runtime is closing.
func (l *link) spawn() bool {
	l.resume, l.closed = make(chan struct{}, 1), make(chan struct{})
	props := l.port.rt.props(newConnection(l), actor.WithDispatcher(l), actor.WithOnInit(func(ctx actor.Context) { l.pid = ctx.Self() }))
	return l.port.supervisor.spawn("connection", props) != nil
}

func (l *link) send(message any) { l.port.rt.send(l.pid, message) }

// Schedule implements actor.Dispatcher. An exchange has no helpers, since its caller does all its writing.
func (l *link) Schedule(run func()) {
	if l.channel != nil {
		l.wake.Store(run)
		l.port.rt.runner.Go(l)
		return
	}
	select {
	case l.parked <- run:
	default:
		go func() {
			run()
			signal(l.resume)
		}()
	}
}

// Throughput implements actor.Dispatcher. The mailbox does not ask.
func (*link) Throughput() int { return 0 }

var helpers = sync.Pool{New: func() any { return new(driver) }}

// Run is the life of a helper.
func (l *link) Run() {
	l.wake.Load().(func())()
	d := helpers.Get().(*driver)
	d.link = l
	d.start()
	*d = driver{}
	helpers.Put(d)
}

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// Progress implements callctx.Owner, for the calls that need no owner of their own.
func (l *link) Progress(call *callctx.Context, p agent.Progress) {
	if l.reports.Add(1) > maxReports {
		l.reports.Add(-1)
		return
	}
	l.send(&progressed{call: call, progress: p})
}

func (*link) Call() agent.Call { return agent.Call{} }
func (*link) Release()         {}
func (*link) Admit() error     { return nil }

type task uint8

const (
	taskExit task = iota // also the answer of an actor that has stopped
	taskRead
	taskWait // for link.resume
	taskRun
	taskWrite
)

// firstReader is the number of a connection's first reader. A helper has none.
const firstReader = 1

// A driver is one goroutine of a connection.
type driver struct {
	link   *link
	reader int

	// The actor's answer.
	task    task
	frames  []agent.Frame // to read into
	request *request
	buffer  *outbox.Buffer
	wrote   bool // the reader has written since it last read

	// The messages are used again, so that a call allocates none.
	read     framesRead
	ran      ranInPlace
	written  written
	idle     driverIdle
	finished finished
}

// start asks for a first task, and goes on until there are no more.
func (d *driver) start() {
	d.askForTask()
	d.drive()
}

func (d *driver) askForTask() {
	d.idle.driver = d
	d.link.send(&d.idle)
}

func (d *driver) drive() {
	defer func() {
		if d.task != taskExit { // an action has ended this goroutine
			go d.drive()
		}
	}()
	for d.task != taskExit {
		switch d.takeTask() {
		case taskRead:
			d.readFrames()
		case taskRun:
			d.runInPlace()
		case taskWrite:
			d.write(d.writeChannel)
		case taskWait:
			select {
			case <-d.link.resume:
				d.askForTask()
			case <-d.link.closed:
			}
		}
	}
}

func (d *driver) takeTask() task {
	t := d.task
	d.task = taskExit
	return t
}

var errDecoder = errors.New("the decoder panicked")

func (d *driver) readFrames() {
	frames, err := d.readChannel()
	d.deliver(frames, err, nil)
	d.read = framesRead{}
}

func (d *driver) readChannel() (frames []agent.Frame, err error) {
	port := d.link.port
	defer func() {
		if cause := recover(); cause != nil {
			port.rt.report(newFailure("codec", cause))
			frames, err = nil, errDecoder
		}
	}()
	port.check(fault.Decode)
	return d.link.channel.Read(d.frames)
}

// deliver hands the actor the frames of one read. Their contexts are the read's only allocation.
func (d *driver) deliver(frames []agent.Frame, err error, x *exchange) {
	d.read = framesRead{
		driver: d, frames: frames, contexts: make([]callctx.Context, len(frames)), arrived: d.link.port.rt.env.Now(), err: err, exchange: x,
	}
	d.link.send(&d.read)
}

func (d *driver) runInPlace() {
	d.ran.driver, d.ran.execution = d, execution{request: d.request}
	defer d.reportRun() // also if the action ends this goroutine
	d.ran.run()
}

func (d *driver) reportRun() {
	r := d.request
	d.request = nil
	if r.place == onHost {
		d.finished = finished{request: r}
		r.rt.send(r.rt.host.pid, &d.finished)
		d.finished = finished{}
	}
	d.link.send(&d.ran)
	d.ran.execution = execution{}
}

func (d *driver) write(write func(*outbox.Buffer) error) {
	b := d.buffer
	d.buffer = nil
	d.written = written{driver: d, err: write(b)}
	b.Release()
	d.link.send(&d.written)
}

func (d *driver) writeChannel(b *outbox.Buffer) (err error) {
	port := d.link.port
	defer func() {
		if cause := recover(); cause != nil {
			port.rt.report(newFailure("writer", cause))
			err = io.ErrClosedPipe // how much was written is unknown, so the stream cannot go on
		}
	}()
	port.check(fault.Writer)
	if b.Loans != nil {
		return d.link.channel.(partsWriter).WriteParts(b.Loans.Parts(b.Bytes), b.Len())
	}
	return d.link.channel.Write(b.Bytes)
}
