"""The `mdm` command. Each module registers its commands and imports what is heavy only inside them."""
