//go:build !race

package surface_test

const raceDetector = false
