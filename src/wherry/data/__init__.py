"""From files to domains: tables, arrays and images."""
