package cluster

import (
	"errors"
	"log/slog"
	"strings"
	"testing"
	"time"
)

func TestEachKindOfFailureIsLoggedOnce(t *testing.T) {
	var log strings.Builder
	m, p := &Member{ctx: t.Context(), log: slog.New(slog.NewTextHandler(&log, nil))}, &peer{lastSeen: time.Now()}
	for _, text := range []string{"refused", "refused", "bad certificate from port 4001", "bad certificate from port 50002", "refused"} {
		m.checkFailed(p, errors.New(text))
	}
	m.checkPassed(p, &healthReport{})
	m.checkFailed(p, errors.New("refused"))
	if got := log.String(); strings.Count(got, "refused") != 2 || strings.Count(got, "bad certificate") != 1 {
		t.Errorf("want a refusal, the certificate, and a refusal after the recovery; got\n%s", got)
	}
}
