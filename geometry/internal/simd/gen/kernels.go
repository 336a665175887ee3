package main

type kernel struct {
	name, doc string
	signature signature
	build     func(m machine)
}

func takes(params ...string) signature { return signature{params: params} }

func (s signature) gives(result string) signature { return signature{s.params, result} }

const (
	givesMask = "\nIt returns a mask that has, of those rays, the ones with a Cell that is not 0."
	inGroups  = "\nIt may also change the other rays of their groups of four."
)

var (
	queue     = takes("q *Queue", "n int")
	onSurface = takes("p *Packet", "rays uint64", "s *Surface").gives("uint64")
)

var kernels = append([]kernel{
	{"nextAlongRay", "is Walk.NextAlongRay.", takes("w *Walk"), nextLeaf(alongRay)},
	{"nextAroundPoint", "is Walk.NextAroundPoint.", takes("w *Walk"), nextLeaf(aroundPoint)},

	{"pushSlots", "is Queue.Push.", queue, pushSlots},
	{"advanceSlots", "is Queues.Advance, for a queue that had n slots.", takes("q *Queue", "n int", "queues *Queues"), advanceSlots},
	{"enterSlots", "is Queue.Enter.", queue, func(m machine) {
		inSlots(m, func(l lanes) {
			ray := l.follow("Ray", 0)
			o, d, limit := ray.vec("O", 0), ray.vec("D", 0), l.gathered(records, "Ray", 1)("Limit", 0)
			enter(l, o, d, limit, l.follow("Space", 0))
		})
	}},
	{"planeSlots", "is Queue.Planes.", queue, func(m machine) {
		inSlots(m, func(l lanes) { plane(l, l.follow("Surface", 0)) })
	}},
	{"coneSlots", "is Queue.Cones.", queue, func(m machine) {
		inSlots(m, func(l lanes) { cone(l, l.follow("Surface", 0)) })
	}},
	{"sphereSlots", "is Queue.Spheres.", queue, func(m machine) {
		inSlots(m, func(l lanes) { sphere(l, l.follow("Surface", 0)) })
	}},
	{"torusSlots", "is Queue.Tori.", queue, func(m machine) {
		inSlots(m, func(l lanes) { torus(l, l.follow("Surface", 0)) })
	}},
	{"triangleSlots", "is Queue.Triangles.", queue, func(m machine) {
		inSlots(m, func(l lanes) { triangle(l, l.follow("Triangle", 9)) })
	}},
	{"slantedBoxSlots", "is Queue.SlantedBoxes.", queue, func(m machine) {
		inSlots(m, func(l lanes) { slantedBox(l, l.follow("SlantedBox", 0)) })
	}},

	{"Aim", "makes some rays those of a camera's pixels." + inGroups, takes("r *Rays", "rays uint64", "lens *Lens"), func(m machine) {
		inPacket(m, "Rays", 3, func(l lanes) *value {
			aim(l, l.uniform(record, "Lens"))
			return nil
		})
	}},
	{"enterPacket", "is Packet.Enter.", takes("p *Packet", "rays uint64", "s *Space", "r *Rays"), func(m machine) {
		inPacket(m, "Packet", 4, func(l lanes) *value {
			world := l.columns(otherDoubles, "Rays")
			ranged := enter(l, world.vec("O", 0), world.vec("D", 0), world("Limit", 0), l.uniform(record, "Space"))
			widenRanges(l.program, ranged)
			return nil
		})
	}},
	{"Plane", "sets the first T and Cell of some rays." + givesMask, onSurface, func(m machine) {
		inPacket(m, "Packet", 3, func(l lanes) *value { return new(plane(l, l.uniform(record, "Surface"))) })
	}},
	{"Cone", "sets both T and Cell of some rays, for a cone or a cylinder." + givesMask, onSurface, func(m machine) {
		inPacket(m, "Packet", 3, func(l lanes) *value { return new(cone(l, l.uniform(record, "Surface"))) })
	}},
	{"Sphere", "sets both T and Cell of some rays." + givesMask, onSurface, func(m machine) {
		inPacket(m, "Packet", 3, func(l lanes) *value { return new(sphere(l, l.uniform(record, "Surface"))) })
	}},
	{"Torus", "is like [Queue.Tori], for some rays." + givesMask, onSurface, func(m machine) {
		inPacket(m, "Packet", 3, func(l lanes) *value { return new(torus(l, l.uniform(record, "Surface"))) })
	}},
	{"Facet", "sets the first T and Cell of some rays, for a triangle." + givesMask, takes("p *Packet", "rays uint64", "t *Triangle").gives("uint64"), func(m machine) {
		inPacket(m, "Packet", 3, func(l lanes) *value { return new(triangle(l, l.uniform(record, "Triangle"))) })
	}},
	{"MeetSlanted", "is like [Queue.SlantedBoxes], for some rays." + givesMask, takes("p *Packet", "rays uint64", "b *SlantedBox").gives("uint64"), func(m machine) {
		inPacket(m, "Packet", 3, func(l lanes) *value { return new(slantedBox(l, l.uniform(record, "SlantedBox"))) })
	}},
	{"meetBox", "is Packet.MeetChild, for the child whose first side is given.", takes("p *Packet", "rays uint64", "side *float32").gives("uint64"), func(m machine) {
		eachGroup(m, 3, 8, func(p *program) *value { return new(meetBox(p)) })
	}},
	{"sortAlongBeam", "is Packet.SortChildren.", takes("b *beam", "n *Node", "keys *[Width]int32").gives("int"), sortAlongBeam},

	{"blendPatch", "is PatchPoint.Blend.", takes("p *PatchPoint", "points *float64", "u *float64", "v *float64", "ov int"), blendPatch},
}, patchKernels()...)
