"""One file per verb. The only place that prints or exits."""
