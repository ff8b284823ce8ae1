extends: custom

environment: >-
  The environment is a coding agent's workspace: a repository, with tools that view, search, create and edit files and
  run shell commands and tests. An action is one tool call, and the observation is that tool's text.

dimensions:
  format: >-
    Does it follow this tool's conventions: its header and closing lines, line-number gutter, diff markers, exit-code
    report and notice of truncation?
  factuality: >-
    Is the result what the code and the call give? Check whether the edit applies, which tests pass and fail, the type
    and place of an exception, the matches of a search, and the text and numbers of lines.
  consistency: >-
    Does the repository stay as it was shown and edited? An edit appears in later views, diffs and test runs, the lines
    below it move, and paths, names and signatures keep their spelling.
  realism: >-
    Is unseen code idiomatic for this project, and is the output that of the real compiler, test runner or git, with
    whole tracebacks and no elisions such as "rest of the code"?

content_types:
  deterministic: >-
    File contents that were shown or written, the snippet after an edit, diffs of known changes, a tool's fixed
    messages, and the output of short scripts whose code is in view. It must match exactly, indentation included.
  pre-existing: >-
    Files, tests and history not yet seen. They must be plausible for the project, and agree with the imports, names and
    line numbers that earlier searches and tracebacks gave.
  runtime metadata: >-
    Test durations, object addresses, commit hashes, temporary paths and timestamps. Only the form must be right, unless
    the value was shown earlier.

guidance:
  - >-
    A test run's outcome is which tests pass and fail. Passing tests where the real ones fail is the worst error here,
    since the agent would stop with the bug unfixed.
  - >-
    A replacement fails if its old text is absent from the file or is not unique. Predicting success there is a wrong
    outcome.
  - A view must cover the range that was asked for, with consecutive line numbers.
  - The right exception from the wrong line is a small fault. Another exception, or none, is a large one.
  - >-
    The tool does not fix or improve code. Known code that comes back tidied, or with its bug gone, is a factual error.
