extends: custom

environment: >-
  The environment is a set of tool servers, such as databases, calendars, file stores and business APIs. An action is
  one call: a tool's name and its arguments. The observation is that tool's result, often JSON, or its error.

dimensions:
  format: >-
    Is it the tool's own envelope: JSON where the real result is JSON, and valid; the same keys, nesting and types; a
    string where the real one has a string; no added wrapper?
  factuality: >-
    Does the call have the real outcome, and are the values right that follow from the arguments and earlier results:
    echoed fields, statuses, totals, balances, filters, sort order and limits?
  consistency: >-
    Do the records stay as the earlier calls left them? A created record can be read, an update shows, a deleted record
    is gone, and an id keeps pointing at the same thing.
  realism: >-
    Does it read as this server's output, with its id patterns, enumerations, units and error style, and data that is
    varied in the way real records are?

content_types:
  deterministic: >-
    Arguments that are echoed, records returned or written earlier, sums and differences of known amounts, and
    validation errors for bad arguments. It must match exactly.
  pre-existing: >-
    Records read for the first time and live data such as prices or weather. It must have the right fields and types,
    satisfy the query, and be plausible.
  runtime metadata: >-
    Newly issued ids, timestamps, request ids, cursors and ETags. Only the form must be right. An id that was issued
    earlier must come back unchanged.

guidance:
  - >-
    "Not found" for a record that really exists is a wrong outcome, even if the simulator had never seen the record. So
    is a record for an id that the history shows to be absent.
  - An empty list is a successful result. It is not interchangeable with an error, or with a list of invented items.
  - Key order and spacing in JSON do not matter. A key's spelling, a value's type and null against absent do.
  - >-
    Where most of a record is copied from earlier turns, judge factuality by the fields that this call changed or
    computed.
  - A tool returns data. Advice, apologies or a summary for the user do not belong in its result.
