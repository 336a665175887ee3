package actors

// The pumps of a fan-out. An event wakes every subscriber, and a goroutine for each would cost a tenth of its
// delivery. So a pump goes on to the next connection that waits. It first makes sure that another pump is about to
// start, which takes over the rest if this one blocks: a slow subscriber still delays nobody.

import "sync"

type pumps struct {
	mu       sync.Mutex
	waiting  []*conn
	next     int  // in waiting
	starting bool // a pump has been started, and has not yet looked at the queue
}

func (p *pumps) add(c *conn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.next > len(p.waiting)/2 { // under a steady load the queue never empties
		kept := copy(p.waiting, p.waiting[p.next:])
		clear(p.waiting[kept:])
		p.waiting, p.next = p.waiting[:kept], 0
	}
	p.waiting = append(p.waiting, c)
	p.relieve()
}

func (p *pumps) relieve() {
	if !p.starting && p.next < len(p.waiting) {
		p.starting = true
		go p.run()
	}
}

func (p *pumps) run() {
	p.mu.Lock()
	for p.starting = false; p.next < len(p.waiting); p.mu.Lock() {
		c := p.waiting[p.next]
		p.waiting[p.next] = nil
		p.next++
		p.relieve()
		p.mu.Unlock()
		c.pump()
	}
	p.mu.Unlock()
}
