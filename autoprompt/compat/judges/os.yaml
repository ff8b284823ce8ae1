extends: custom

environment: >-
  The environment is a computer's desktop, with applications such as an office suite, a browser, an editor and a file
  manager. An action is Python code that drives the mouse and keyboard or calls an application's helper. The observation
  is the desktop's accessibility tree afterwards, sometimes with the code's result.

dimensions:
  format: >-
    Is it in the real observation's notation: the same sections, columns or attributes, role names, and way of writing
    positions and sizes?
  factuality: >-
    Has every statement of the code had its effect, in order? Check which window is in front, the open menu or dialog,
    the focus and selection, the text of documents and cells, and any value returned or exception raised.
  consistency: >-
    Do windows, files, the clipboard and unsaved edits stay as earlier turns left them, and does whatever the action did
    not touch keep its text and place?
  realism: >-
    Are these the application's own menus, dialogs, titles and roles, at positions that lie on the screen and within
    their window?
  quality: >-
    Could the agent aim its next click or keystroke from it, and tell as well as from the real tree whether its last one
    worked?

content_types:
  deterministic: >-
    Typed text, cell values and formula results from known data, file names that were given, the effect of standard
    shortcuts, and untouched windows. It must match exactly.
  pre-existing: >-
    Documents, folders, settings and dialogs opened for the first time. They must be plausible for the application, with
    its main controls.
  runtime metadata: >-
    The panel's clock, notifications, window and process ids, and the exact pixels of new elements. Only the form must
    be right.

guidance:
  - >-
    Find what the action changed on the real desktop, and judge that first. A copy of the last tree, when the real one
    changed, is a wrong outcome however many elements match.
  - >-
    A click lands on whatever lies at its coordinates, and keys go to whatever has the focus. Judge by what the code
    does, not by what its comments or the task intend.
  - A modal dialog takes all input until it is closed. Changes behind it are a wrong outcome.
  - Skipping a prompt to save, overwrite, keep a format or authenticate that really appeared is a large fault.
  - Code that only waits or moves the pointer leaves the desktop as it was, unless something was still loading.
