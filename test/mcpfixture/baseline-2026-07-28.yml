# What a surface does not offer. An entry that passes fails the run.
server:
  # prompts
  - prompts-list
  - prompts-get-simple
  - prompts-get-with-args
  - prompts-get-embedded-resource
  - prompts-get-with-image
  - caching:sep-2549-prompts-list-caching-hints
  # completion
  - completion-complete
  # sampling: these two need a tool that demands it of the client
  - server-stateless:sep-2575-server-rejects-undeclared-capability
  - server-stateless:sep-2575-missing-capability-http-400
  # elicitation and input-required
  - input-required-result-basic-elicitation
  - input-required-result-basic-sampling
  - input-required-result-basic-list-roots
  - input-required-result-request-state
  - input-required-result-multiple-input-requests
  - input-required-result-multi-round
  - input-required-result-non-tool-request
  - input-required-result-result-type
  - input-required-result-missing-input-response
  - input-required-result-ignore-extra-params
  - input-required-result-tampered-state
  - input-required-result-capability-check
  # tasks
  - tasks-lifecycle
  - tasks-capability-negotiation
  - tasks-wire-fields
  - tasks-request-state-removal
  - tasks-mrtr-input
  - tasks-request-headers
  - tasks-dispatch-and-envelope
  - tasks-required-task-error
  - tasks-mrtr-composition
  # audio
  - tools-call-audio
  # resource templates
  - resources-templates-read
  # custom headers
  - http-custom-header-server-validation
