"""Asking operators about doubtful traffic and sentences, and learning from their answers.

`learner` runs in the daemon and needs the model. `prompts` and `answers` need only the store, so the console and
`dnpwatch label` share them.
"""
