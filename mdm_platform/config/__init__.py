"""The models of mdm.yaml, one module for each section."""
