# What a surface does not offer. An entry that passes fails the run.
server:
  # prompts
  - prompts-list
  - prompts-get-simple
  - prompts-get-with-args
  - prompts-get-embedded-resource
  - prompts-get-with-image
  # completion
  - completion-complete
  # sampling
  - tools-call-sampling
  # elicitation
  - tools-call-elicitation
  - elicitation-sep1034-defaults
  - elicitation-sep1330-enums
  # logging
  - logging-set-level
  - tools-call-with-logging
  # audio
  - tools-call-audio
  # resource templates
  - resources-templates-read
