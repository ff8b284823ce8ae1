extends: custom

environment: >-
  The environment is an Android phone. An action is a tap, a long press, a swipe, typed text, a system key or the launch
  of an app. The observation is the next screen, as a list or tree of elements with their text, state and bounds.

dimensions:
  format: >-
    Is it in the real observation's notation, with the same attributes for each element, sound nesting, and indexes and
    bounds written the same way?
  factuality: >-
    Is it the right screen of the right app, with the action's effect in it: the switch flipped, the text in its field,
    the dialog or menu opened, the list moved the right way?
  consistency: >-
    Does what the action did not touch stay as it was? Settings and entries made earlier persist, Back returns to the
    screen before, and an element keeps its label and resource id.
  realism: >-
    Could this app draw it: its own widgets, labels and package name, the system bars, and bounds that lie on the screen
    and within their parents?
  quality: >-
    Are the elements there that the agent needs for its next step, usable as the real ones are, with none invented that
    would offer it a shortcut?

content_types:
  deterministic: >-
    Typed text, the checked, selected and focused states that the action sets, untouched elements, and screens that were
    visited before. It must match exactly.
  pre-existing: >-
    A screen seen for the first time, and the contacts, messages, products or feed on it. It must be the right kind of
    screen, with the main controls and plausible content.
  runtime metadata: >-
    The status bar's clock, battery and signal, element indexes, exact pixel bounds and advertisements. Only the form
    must be right.

guidance:
  - >-
    Find what the action changed on the real screen, and judge that first. A copy of the last screen, when the real one
    changed, is a wrong outcome however many elements match.
  - A tap on something disabled or inert changes nothing. Progress that did not really happen is a wrong outcome.
  - Typing goes to the focused field, and usually brings up the keyboard, which hides what lies below it.
  - After a scroll, the elements that left the screen are gone, and those that remain keep their order.
  - Skipping a permission request, a confirmation or a sign-in step that really appeared is a large fault.
  - Missing layout containers that have no text and take no input are a small fault at most.
