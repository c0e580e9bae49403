"""What is known of a residue: 3D environment, profile, GO, contacts, physicochemical scales."""
