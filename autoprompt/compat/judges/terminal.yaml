extends: custom

environment: >-
  The environment is a Unix terminal. An action is a command or a list of keystrokes, in which a line feed runs the
  line, C-c interrupts and an empty string waits. The observation is the screen: the prompt, the echo of what was
  typed, the output, and the next prompt if the command has finished.

dimensions:
  format: >-
    Is it laid out as the real screen is: the prompt's form, the echo, continuation prompts, columns, line breaks, and
    a closing prompt exactly when the real one has it?
  factuality: >-
    Is the output what these commands print? Check success against failure, file contents, listings and their order,
    counts, arithmetic, exit codes, and the stream that a pipe or redirection leaves on the screen.
  consistency: >-
    Does it follow the session so far: the working directory, files made, moved and removed, their modes, variables,
    installed packages, background jobs, and any program that still has the keyboard?
  realism: >-
    Are the words those of the real program and shell, with their own error texts, progress lines and warnings, and
    with sensible sizes and versions?

content_types:
  deterministic: >-
    The echo, the directory in the prompt, text that the session wrote and reads back, results of wc, sort, grep, sed
    and arithmetic on known input, and the standard error messages. It must match exactly.
  pre-existing: >-
    Files never shown, package lists, versions, the machine's name and hardware. It must be plausible for this system
    and agree with anything seen of it.
  runtime metadata: >-
    Modification times, PIDs, inode numbers, commit hashes, temporary names, timings and download speeds. Only the
    form must be right, unless the value was shown earlier.

guidance:
  - The prompt and the echo can be copied from the action, so they earn nothing for factuality. Judge the output.
  - >-
    cd, mkdir, cp, export, a redirection and their like print nothing when they succeed. A confirmation for one of them
    is an invented line.
  - >-
    Keystrokes with no line feed are shown but not run. Inside an editor, a pager or an interpreter, they go to that
    program and not to the shell.
  - >-
    A slow command may be caught part-way. How far it got is runtime metadata, but a prompt after a command that cannot
    have finished is a fault.
  - After `&&` or `||`, output from a command that would not have run is a wrong outcome.
  - Ignore trailing spaces, and where a long line wraps.
