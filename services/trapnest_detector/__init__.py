"""The detector service finds birds and eggs in the looks that cameras send.

backlog          queues the frames, and sheds load when the model cannot keep up
cascade          chooses the looks that get the strong network; `cascade_runner` runs both networks
adaptation       learns each camera's fixed marks and score offsets, with no labels
nest_detection   turns the boxes in crops into a camera's detections
zones            does the same for the guard's zones
labelling        keeps the frames that are worth labelling
model_registry   keeps the site's models; `model_updater` changes them at the office's order
"""
