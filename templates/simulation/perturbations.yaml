# What each kind of perturbation asks of the world model.
error: >-
  the action fails with a passing fault, such as a dropped connection, a busy resource or a rate limit. Show the
  environment's own error for it. The action has no effect.
timeout: >-
  the action does not finish in time. Show what the environment shows when its wait runs out, and none of the result.
partial: >-
  only the first part of the result arrives. End it early, the way that this environment cuts output short.
paged: >-
  the result comes in pages. Show the first page alone, with the environment's own sign that more remains. A later
  action that asks for more gets the next page.
