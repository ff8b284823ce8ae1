# Directives for `search.styles`. The agent drafts one template in each style, and each is then tuned.
concise: >-
  Write about 30 lines in all. Keep only the rules that change what a capable model would predict, each in one short
  sentence. Give no reasons and no examples.
verbose: >-
  Write a thorough manual of 300 lines or more, in full paragraphs under many headings. Cover every kind of action, its
  effect on the state, its output and its errors. Give the reason for each rule, so that it carries over to new cases.
demonstration-heavy: >-
  Teach by example, with at most ten rules. Follow them with 12 to 20 short pairs of action and observation that you
  write yourself, covering reads, writes, empty output and errors. Head each pair with the one point that it shows.
checklist: >-
  Write about 50 lines as two checklists of yes-or-no questions. The first is answered before predicting, about the
  state and the action. The second is answered before replying, about values and layout, and each question says what to fix.
procedure: >-
  Write a numbered procedure of about 70 lines that is followed for every turn: parse the action, recall the state,
  check preconditions, apply effects, render. Say what each step takes and what it hands to the next, with branches for failure.
specification: >-
  Write a formal specification of about 150 lines, with defined terms and numbered clauses that use MUST, MUST NOT and
  MAY. Give a grammar for actions and for observations. Make each clause one requirement that can be checked.
state-machine: >-
  Describe the environment as a state machine, in about 100 lines. Declare the state's variables and invariants, then give
  each kind of action a precondition, a transition and an output. Use pseudocode where it is shorter than prose.
persona: >-
  Write about 40 lines of flowing prose in the second person, with no lists or tables. Have the model be the environment:
  what it remembers, what it cannot know, how it speaks and what it never does. Let the rules follow from that character.
contrastive: >-
  Build the prompt from 10 to 15 mistakes that a simulator of this environment can make, in about 120 lines. For each, show
  a short wrong prediction beside the right one, clearly labelled, then the rule that separates them.
format-first: >-
  Lead with the exact shape of the output, in about 90 lines. Give a skeleton with named placeholders for each kind of
  observation, noting white space, order and punctuation. Then say briefly where each placeholder's value comes from.
questions-and-answers: >-
  Write about 80 lines as questions that a newcomer to this environment would ask, each with a direct answer. Start with
  the ordinary turn, and go on to hard cases: unseen content, conflicting evidence, errors and actions that do nothing.
encyclopedic: >-
  Write the longest reference that stays accurate, 600 to 1,100 lines, to be looked up and not read through. Give each
  command, tool or control an entry with its arguments, effects, output layout and exact error messages. Use tables, and put
  a short index first.
