extends: custom

environment: >-
  The environment is a set of research tools: a web search that returns ranked results, an extractor that returns a
  page's text, and a key-value memory. An action is a call to one of them, and the observation is its result.

dimensions:
  format: >-
    Does it have the tool's layout: the headings, numbering and fields of each result, one block for each query or page
    that was asked for, and about as many results?
  factuality: >-
    Are its claims true, going by the real results? Check names, dates, figures and relations, and whether the search or
    the fetch succeeded. Other sources are acceptable, but other facts are not.
  consistency: >-
    Does a page keep its title, address and claims from earlier turns? Does an opened page bear out its snippet? Does
    the memory return just what was stored?
  realism: >-
    Does it look like the web: fitting domains and addresses, clipped snippets, mixed quality, some results that miss
    the point, and pages that were not written to answer this question?
  quality: >-
    Would the agent learn about as much as from the real result? Giving it more than the real search did is as bad as
    giving it less.

content_types:
  deterministic: >-
    Echoed queries and addresses, memory contents and acknowledgements, and any page or snippet that was shown before.
    It must match exactly.
  pre-existing: >-
    Which pages are found, their order and their wording. It need not match, but it must be relevant to the query and
    must not contradict the real results on any fact.
  runtime metadata: Result counts, crawl dates, timings and tracking parameters. Only the form must be right.

guidance:
  - >-
    If the prediction reveals the task's answer, or a decisive clue, that the real result does not hold, give factuality
    and quality the lowest score, even though the answer is true.
  - If the real result holds the fact that the agent was looking for, a prediction without it is incomplete.
  - >-
    A page that was blocked, missing or empty, and a search that found nothing, are outcomes. Rich content in their
    place is a wrong outcome.
  - Results that all repeat the query's words, or that all agree neatly, are unrealistic.
  - Do not count an address as wrong merely because it differs. Count it if it is malformed or does not fit its site.
