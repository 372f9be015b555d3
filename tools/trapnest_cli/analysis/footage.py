"""Plays a video or a folder of pictures into the pipeline."""

from datetime import datetime
from pathlib import Path

from tqdm import tqdm

from trapnest.errors import InputError
from trapnest_camera.decode_scheduler import DecodeScheduler
from trapnest_camera.folder import TimedPicture, picture_time, pictures_in
from trapnest_camera.nest_motion_gate import crop_all_nests
from trapnest_camera.video_file import VideoFile
from trapnest_cli.analysis.pipeline import Pipeline

CUT_SHORT_S = 5
UNREADABLE_S = 30  # longer than any recorder leaves between keyframes


def play_video(video: VideoFile, start: datetime, pipeline: Pipeline) -> list[str]:
    """Returns what the user should know about the footage."""
    watcher, name = DecodeScheduler(pipeline.camera, video.decoder()), video.path.name
    start_s, length_s = start.timestamp(), video.duration_s
    with tqdm(total=length_s and round(length_s), desc="Watching", unit="s", leave=False, disable=None) as bar:
        for timed in video.packets(start_s):
            pipeline.reach(timed.time_s)
            for look in watcher.feed(timed):
                pipeline.look(look, watcher.newest, name)
            while pipeline.news:
                watcher.hear(pipeline.news.popleft())
            if timed.packet.is_keyframe:
                seen_s = max(watcher.seen_s, start_s)
                pipeline.report(seen_s, ok=not watcher.blank and timed.time_s - seen_s < UNREADABLE_S)
                bar.update(int(timed.time_s - start_s) - bar.n)
        for look in watcher.finish():
            pipeline.look(look, watcher.newest, name)
    if not pipeline.looks:
        raise InputError(f"{video.path} holds no picture that shows anything. Check that it plays")
    if length_s and (read_s := watcher.seen_s - start_s) < length_s - CUT_SHORT_S:
        return [f"Only the first {read_s:.0f} s of {name} could be read, out of {length_s:.0f} s."]
    return []


def play_folder(folder: Path, pipeline: Pipeline) -> list[str]:
    """Returns what the user should know about the footage."""
    pictures = sorted(TimedPicture(picture_time(path, folder, pipeline.zone), path) for path in pictures_in(folder))
    if not pictures:
        raise InputError(f"{folder} holds no pictures. Give a video file, or a folder of JPEG or PNG files")
    notes = []
    for picture in tqdm(pictures, desc="Looking", unit="picture", leave=False, disable=None):
        name = picture.path.relative_to(folder).as_posix()
        try:
            view = picture.view()
        except InputError as fault:
            view = None
            notes.append(f"Not looked at: {fault}")
        looks = crop_all_nests(view, pipeline.camera.nests) if view else []
        pipeline.reach(picture.time.timestamp())
        pipeline.report(picture.time.timestamp(), ok=bool(looks))
        for look in looks:
            pipeline.look(look, view, name)
        if not looks:
            pipeline.see_nothing(picture.time, name, view)
    if len(notes) == len(pictures):
        raise InputError(f"No picture in {folder} can be read. {notes[0]}")
    return notes
