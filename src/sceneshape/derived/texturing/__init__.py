"""Pictures of surfaces, cut from the photos, without what stands before them."""
