"""An index as it is stored: a LanceDB table of passages, its model, and a manifest that names one version of both."""
