"""NONMEM runs, translated to model text and a project. docs/nonmem.md says what is covered."""
