"""Tables, plots and the report page. They show results and compute no forecast."""
