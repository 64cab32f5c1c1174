"""The desktop app. Only `probe` and `feeds` can be imported without Qt."""
