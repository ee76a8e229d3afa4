"""What the five kinds of component share: their roles, their JSON form and their cut rules."""
