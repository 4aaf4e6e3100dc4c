"""A statement in English to a draft rule, with a blank wherever the wording or the inventory leaves doubt.

The sentence is simplified step by step. `timing` takes out its hours, and leaves `~` in their place. `marking` turns
the rest into lower-case words with `@0`, `@1` for the inventory's names. `paraphrases` brings every way to permit or
forbid to "HEAD may TAIL" or "HEAD mustnot TAIL". `conditions` takes out what the wire cannot show. `clauses` then
finds the effect and the actor, `acts` the actions, and `parties` the names.
"""
