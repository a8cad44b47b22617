//! Stand-ins for the programs and services that Nightdesk talks to, all on loopback.
