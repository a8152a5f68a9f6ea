"""What agents think with: thinking sessions, workflows, roles and assumptions."""
