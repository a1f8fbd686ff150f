"""From a suite file to checked, lazily expanded cases."""
