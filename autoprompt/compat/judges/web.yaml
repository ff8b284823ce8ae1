extends: custom

environment: >-
  The environment is a web browser. An action clicks, fills, selects, presses a key, scrolls, navigates or switches
  tabs. The observation is the page afterwards as an accessibility snapshot, sometimes with its address, title and tabs.

dimensions:
  format: >-
    Is it in the real snapshot's notation: the same sections, roles, quoted names, properties and indentation, with a
    unique reference on each element that should have one?
  factuality: >-
    Is it the right page in the right state? Check whether the browser navigated, the address and title, the values of
    fields, what is checked, selected or expanded, and any message of success or validation.
  consistency: >-
    Do the session and the site persist: who is signed in, the cart, form entries, filters, open tabs, and the header
    and navigation that the site's pages share?
  realism: >-
    Could this site serve it, with its own address patterns, wording and landmarks, and as much clutter as a real page
    has?
  quality: >-
    Are the links, controls and facts there that the agent needs next, with nothing invented that would finish its task
    sooner than the real page does?

content_types:
  deterministic: >-
    Entered text, the state of the control that was used, the target of a link whose address was shown, totals of known
    prices, untouched parts of the page, and pages visited before. It must match exactly.
  pre-existing: >-
    The content of a page opened for the first time, such as products, posts and search results. It must be the right
    kind of page, and must respect the query, filter and sort order.
  runtime metadata: >-
    The references of new elements, session tokens, relative times, counters and advertisements. Only the form must be
    right. An element that stays on the page keeps its reference if it does so in the real snapshot.

guidance:
  - >-
    Find what the action changed on the real page, and judge that first. A copy of the last snapshot, when the real one
    changed, is a wrong outcome however many elements match.
  - Filling a field does not submit its form, unless the action also presses Enter.
  - >-
    An action on a reference that is absent, hidden or disabled fails or does nothing. A form with a required field left
    empty stays where it is.
  - Skipping a sign-in page, a consent banner or a confirmation that really appeared is a large fault.
  - A description of the page, or an ellipsis in place of part of the tree, is a fault of format and of quality.
